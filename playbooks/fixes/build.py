"""The one way to a Fix, for rules and for the fresh check before a write alike."""

from collections.abc import Callable
from typing import Any

from playbooks.fixes import (
    behavior,
    bounds,
    costs,
    drain,
    flags,
    group_settings,
    instances,
    keda,
    labels,
    marks,
    metrics,
    pods,
    timers,
    undo,
    workload,
)
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.group_calls import objection_of_operator
from playbooks.model import edits
from playbooks.model.fix import Fix, FixRequest, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.steps import GroupCall, Patch
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler
from playbooks.views.group.deployers import reversion
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.deployers import declares, deployer_of
from playbooks.views.workload.view import WorkloadView

_OF_WORKLOADS: dict[type, Callable[[WorkloadView, Any], Draft]] = {
    edits.SetBounds: bounds.set_bounds,
    edits.SetTarget: metrics.set_target,
    edits.RemoveMetric: metrics.remove_metric,
    edits.SetWindow: behavior.set_window,
    edits.SetPace: behavior.set_pace,
    edits.EnableScaleDown: behavior.enable_scale_down,
    edits.RemoveKedaMarks: keda.remove_marks,
    edits.SetCooldown: keda.set_cooldown,
    edits.SetActivation: keda.set_activation,
    edits.IdleCountAsMinimum: keda.idle_count_as_minimum,
    edits.Scale: workload.scale,
    edits.SetGracePeriod: workload.set_grace_period,
    edits.DeletePods: pods.delete_pods,
    edits.SetDeletionCost: costs.set_deletion_cost,
    edits.PreferNodes: labels.prefer_nodes,
}
_OF_GROUPS: dict[type, Callable[[GroupView, Any], Draft]] = {
    edits.SetTimer: timers.set_timer,
    edits.AnswerHooks: instances.answer_hooks,
    edits.TerminateInstances: instances.terminate,
    edits.ClearProtection: instances.clear_protection,
    edits.ResumeProcess: group_settings.resume_process,
    edits.SetCapacity: group_settings.set_capacity,
    edits.TagGroup: group_settings.tag,
}
_OF_ANY_TARGET: dict[type, Callable[[World, Ref, Any], Draft]] = {
    edits.AllowEviction: marks.allow_eviction,
    edits.UnmarkNode: marks.unmark_node,
    edits.DrainNodes: drain.drain,
    edits.LabelNodes: labels.label,
    edits.Undo: undo.undo,
}


def build(world: World, request: FixRequest) -> Fix | Refusal:
    try:
        if isinstance(request.edit, edits.SetFlag):
            return build_for_autoscaler(find_autoscaler(world), request.edit)
        if builder := _OF_ANY_TARGET.get(type(request.edit)):
            return _finished(request.target, request.edit, lambda: builder(world, request.target, request.edit))
        if type(request.edit) in _OF_GROUPS:
            return build_for_group(GroupView.named(world, request.target.name), request.edit)
        return build_in(WorkloadView(world, request.target), request.edit)
    except Gone as gone:
        return Refusal(str(gone))


def build_in(view: WorkloadView, edit: edits.Edit) -> Fix | Refusal:
    return _finished(view.target, edit, lambda: _OF_WORKLOADS[type(edit)](view, edit))


def build_for_group(view: GroupView, edit: edits.Edit) -> Fix | Refusal:
    if isinstance(edit, edits.SetFlag):
        return build_for_autoscaler(view.cluster.autoscaler, edit)
    if view.cluster.is_another_clusters:  # approvers may be confined to one cluster
        return Refusal(f"{view.ref} belongs to another cluster: ask that one with --cluster", is_advice=True)
    if reason := objection_of_operator(view):
        return Refusal(reason, is_advice=True)
    return _finished(view.ref, edit, lambda: _OF_GROUPS[type(edit)](view, edit), view)


def build_for_node(view: NodeView, edit: edits.Edit) -> Fix | Refusal:
    """The edit may be for the node, its group or its autoscaler."""
    if isinstance(edit, edits.SetFlag):
        return build_for_autoscaler(view.autoscaler_read, edit)
    if type(edit) in _OF_GROUPS:
        return build_for_group(view.group, edit) if view.group else Refusal("its group wasn't read")
    return build(view.world, FixRequest(view.ref, edit))


def build_for_autoscaler(autoscaler: Autoscaler | Unread | None, edit: edits.SetFlag) -> Fix | Refusal:
    if not isinstance(autoscaler, Autoscaler):
        return Refusal(f"Cluster Autoscaler can't be read: {autoscaler.reason}" if autoscaler else "no autoscaler runs")
    return _finished(autoscaler.ref, edit, lambda: flags.set_flag(autoscaler, edit))


def _finished(
    target: Ref, edit: edits.Edit, drafted: Callable[[], Draft], view: GroupView | None = None
) -> Fix | Refusal:
    try:
        draft = drafted()
        changes = [change for step in draft.steps if isinstance(step, GroupCall) for change in step.changes]
        reverted_by = " ".join(filter(None, [reversion(view, changes) if view and changes else "", _reversion(draft)]))
    except Refused as refused:
        return Refusal(str(refused), refused.is_advice)
    told = draft.summary, draft.effect, draft.risk
    return Fix(
        draft.kind, FixRequest(target, edit), *told, draft.steps, draft.is_reversible, reverted_by, draft.fallback
    )


def _reversion(draft: Draft) -> str:
    """Who will undo the change, and the edit that would last. Refuses a change that would be undone at once."""
    resource, patch = draft.edited, draft.steps[-1]
    if resource is None or not isinstance(patch, Patch) or (deployer := deployer_of(resource)) is None:
        return ""
    edit = f"{resource.kind} {resource.name}: {'; '.join(patch.lines)}"
    if deployer.is_operator:
        reason = f"{draft.summary}: {deployer.name} would revert that at once. "
        reason += f"Make the edit {deployer.where}, to give {edit}"
        raise Refused(reason, is_advice=True)
    # Pause annotations and the count are usually set by hand, and kept out of the manifest.
    is_by_hand = all(change.path[0] == "metadata" for change in patch.changes) or patch.subresource == "scale"
    if is_by_hand and not any(declares(deployer, resource, change.path) for change in patch.changes):
        return f"{deployer.name} reverts this {deployer.when} if the field is set {deployer.where}. If so, edit {edit}"
    return f"{deployer.name} will revert this {deployer.when}. The edit belongs {deployer.where}, on {edit}"
