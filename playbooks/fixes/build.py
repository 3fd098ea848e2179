"""The one way to a Fix, for rules and for the fresh check before a write alike."""

from msgspec import structs

from playbooks.fixes.declaration import Draft, Refused, Undoable
from playbooks.fixes.group_calls import objection_of_operator
from playbooks.fixes.registry import BUILDERS
from playbooks.model import Gone, Ref, Unread, World
from playbooks.model.fix import Edit, Effect, Fix, FixRequest, Refusal
from playbooks.model.steps import GroupCall, Patch
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler
from playbooks.views.group.deployers import reversion
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.backtest import Backtest, try_on, when_of
from playbooks.views.workload.deployers import declares, deployer_of
from playbooks.views.workload.view import WorkloadView

SHORTEST_PAST_SECONDS = 6 * 3600


def build(world: World, request: FixRequest) -> Fix | Refusal:
    on, target, edit = BUILDERS[type(request.edit)].on, request.target, request.edit
    try:
        if on is Autoscaler:
            return _for_autoscaler(find_autoscaler(world), edit)
        if on is GroupView:
            return _for_group(GroupView.named(world, target.name), edit)
        return _finished(target, on(world, target), edit)
    except Gone as gone:
        return Refusal(str(gone))


def build_for(view: WorkloadView | GroupView | NodeView, edit: Edit) -> Fix | Refusal:
    """From a view that is at hand. The edit may also be for a node's group, or for its autoscaler."""
    on = BUILDERS[type(edit)].on
    if isinstance(view, WorkloadView):
        return (
            _finished(view.target, view, edit)
            if on is WorkloadView
            else build(view.world, FixRequest(view.target, edit))
        )
    if on is Autoscaler:
        return _for_autoscaler(view.autoscaler_read, edit)
    if on is GroupView:
        group = view.group if isinstance(view, NodeView) else view
        return _for_group(group, edit) if group else Refusal("its group wasn't read")
    return build(view.world, FixRequest(view.ref, edit))


def _for_group(view: GroupView, edit: Edit) -> Fix | Refusal:
    if view.cluster.is_another_clusters:  # approvers may be confined to one cluster
        return Refusal(f"{view.ref} belongs to another cluster: ask that one with --cluster", is_advice=True)
    if reason := objection_of_operator(view):
        return Refusal(reason, is_advice=True)
    return _finished(view.ref, view, edit)


def _for_autoscaler(autoscaler: Autoscaler | Unread | None, edit: Edit) -> Fix | Refusal:
    if isinstance(autoscaler, Unread):
        return Refusal(f"Cluster Autoscaler can't be read: {autoscaler.reason}")
    return _finished(autoscaler.ref, autoscaler, edit) if autoscaler else Refusal("no autoscaler runs")


def _finished(target: Ref, view: object, edit: Edit) -> Fix | Refusal:
    try:
        draft = BUILDERS[type(edit)].draft(view, edit)
        changes = [change for step in draft.steps if isinstance(step, GroupCall) for change in step.changes]
        of_group = reversion(view, changes) if isinstance(view, GroupView) and changes else ""
        reverted_by = " ".join(filter(None, [of_group, _reversion(draft)]))
    except Refused as refused:
        return refused.refusal
    is_reversible = draft.kind.undoable is Undoable.YES if draft.is_reversible is None else draft.is_reversible
    told = draft.summary, _with_backtest(view, draft), draft.risk
    return Fix(
        draft.kind.name, FixRequest(target, edit), *told, draft.steps, is_reversible, reverted_by, draft.fallback
    )


def _with_backtest(view: object, draft: Draft) -> Effect:
    """A change that would have starved the workload says so first."""
    if not (isinstance(view, WorkloadView) and view.world.backtests and draft.trial):
        return draft.effect
    past = view.world.last_week(view.scaler_ref)
    tried = try_on(view, draft.trial, past) if past and past.seconds >= SHORTEST_PAST_SECONDS else None
    if not isinstance(tried, Backtest):
        return draft.effect
    sentences = [draft.effect.text, f"{tried.told(when_of(tried.seconds))} {tried.caveat}".strip()]
    return structs.replace(draft.effect, text=" ".join(reversed(sentences) if tried.starves else sentences))


def _reversion(draft: Draft) -> str:
    """Who will undo the change, and the edit that would last. Refuses a change that would be undone at once."""
    resource, patch = draft.edited, draft.steps[-1]
    if resource is None or not isinstance(patch, Patch) or (deployer := deployer_of(resource)) is None:
        return ""
    edit = f"{resource.kind} {resource.name}: {'; '.join(patch.lines)}"
    if deployer.is_operator:
        reason = f"{draft.summary}: {deployer.name} would revert that at once. "
        reason += f"Make the edit {deployer.where}, to give {edit}"
        raise Refused(reason, is_advice=True, ends_in_edit=True)
    # Pause annotations and the count are usually set by hand, and kept out of the manifest.
    is_by_hand = all(change.path[0] == "metadata" for change in patch.changes) or patch.subresource == "scale"
    if is_by_hand and not any(declares(deployer, resource, change.path) for change in patch.changes):
        return f"{deployer.name} reverts this {deployer.when} if the field is set {deployer.where}. If so, edit {edit}"
    return f"{deployer.name} will revert this {deployer.when}. The edit belongs {deployer.where}, on {edit}"
