"""The server-side dry run that every Kubernetes step must pass, and what it tells about undoing the fix."""

from collections.abc import Sequence

from bot.errors import BadInput
from bot.sources.cluster.writer import rehearse
from bot.sources.connection import Cluster
from bot.sources.writes import WriteRefused
from playbooks.fixes.inverses import inverse_of_call, inverse_of_patch
from playbooks.model.steps import ClusterStep, GroupCall, Patch, Step


def rehearsed(cluster: Cluster, steps: Sequence[Step]) -> tuple[Patch | GroupCall | None, ...]:
    """For each step, the one that takes it back, if any does."""
    try:
        return tuple(_rehearsed(cluster, step) for step in steps)
    except WriteRefused as refusal:
        raise BadInput(f"the dry run failed: {refusal}") from None


def _rehearsed(cluster: Cluster, step: Step) -> Patch | GroupCall | None:
    if not isinstance(step, ClusterStep):
        return inverse_of_call(step) if isinstance(step, GroupCall) else None
    sides = rehearse(cluster.api, step)
    return inverse_of_patch(step, *sides) if sides and isinstance(step, Patch) else None
