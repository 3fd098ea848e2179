"""The server-side dry run that every Kubernetes step must pass, and what it tells about undoing the fix."""

from collections.abc import Sequence

from bot.errors import BadInput
from bot.sources.cluster.writer import rehearse
from bot.sources.connection import Cluster
from bot.sources.writes import WriteRefused, WriteTurnedAway
from playbooks.fixes.inverses import inverse_of_call, inverse_of_patch
from playbooks.model.steps import ClusterStep, CreateBudget, DeleteBudget, GroupCall, Inverse, Patch, Step


class NotRehearsed(BadInput):
    """The server didn't take the dry run for now, which says nothing against the step."""

    def __init__(self, refusal: WriteTurnedAway) -> None:
        super().__init__(f"the dry run failed: {refusal}")
        self.retry_after = refusal.retry_after


def rehearsed(cluster: Cluster, steps: Sequence[Step]) -> tuple[Inverse | None, ...]:
    """For each step, the one that takes it back, if any does."""
    try:
        return tuple(_rehearsed(cluster, step) for step in steps)
    except WriteTurnedAway as refusal:
        raise NotRehearsed(refusal) from None
    except WriteRefused as refusal:
        raise BadInput(f"the dry run failed: {refusal}") from None


def _rehearsed(cluster: Cluster, step: Step) -> Inverse | None:
    if not isinstance(step, ClusterStep):
        return inverse_of_call(step) if isinstance(step, GroupCall) else None
    sides = rehearse(cluster.api, step)
    if isinstance(step, CreateBudget):
        return DeleteBudget(step.ref, step.spec)
    return inverse_of_patch(step, *sides) if sides and isinstance(step, Patch) else None
