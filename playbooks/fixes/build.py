"""The one way to a Fix, for rules and for the fresh check before a write alike."""

from collections.abc import Callable
from typing import Any

from playbooks.fixes import behavior, bounds, keda, metrics, pods, workload
from playbooks.fixes.draft import Draft, Refused
from playbooks.model import edits
from playbooks.model.fix import Fix, FixRequest, Refusal
from playbooks.model.steps import Patch
from playbooks.model.world import World
from playbooks.situation.chain import TargetGone
from playbooks.situation.keepers import declares, keeper_of
from playbooks.situation.situation import Situation

_BUILDERS: dict[type, Callable[[Situation, Any], Draft]] = {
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
}


def build(world: World, request: FixRequest) -> Fix | Refusal:
    try:
        return build_in(Situation(world, request.target), request.edit)
    except TargetGone as gone:
        return Refusal(str(gone))


def build_in(situation: Situation, edit: edits.Edit) -> Fix | Refusal:
    try:
        draft = _BUILDERS[type(edit)](situation, edit)
        reverted_by = _reversion(draft)
    except Refused as refused:
        return Refusal(str(refused), refused.is_advice)
    request = FixRequest(situation.target, edit)
    return Fix(
        draft.kind, request, draft.summary, draft.effect, draft.risk, draft.steps, draft.is_reversible, reverted_by
    )


def _reversion(draft: Draft) -> str:
    """Who will undo the change, and the edit that would last. Refuses a change that would be undone at once."""
    resource, patch = draft.edited, draft.steps[0]
    if resource is None or not isinstance(patch, Patch) or (keeper := keeper_of(resource)) is None:
        return ""
    edit = f"{resource.kind} {resource.name}: {'; '.join(patch.lines)}"
    if keeper.is_operator:
        reason = (
            f"{draft.summary}: {keeper.name} would revert that at once. Make the edit {keeper.where}, to give {edit}"
        )
        raise Refused(reason, is_advice=True)
    # Pause annotations and the count are usually set by hand, and kept out of the manifest.
    is_by_hand = all(change.path[0] == "metadata" for change in patch.changes) or patch.subresource == "scale"
    if is_by_hand and not any(declares(keeper, resource, change.path) for change in patch.changes):
        return f"{keeper.name} reverts this {keeper.when} if the field is set {keeper.where}. If so, edit {edit}"
    return f"{keeper.name} will revert this {keeper.when}. The edit belongs {keeper.where}, on {edit}"
