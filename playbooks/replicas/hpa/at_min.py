from collections.abc import Iterator

from playbooks.controllers.hpa.decision import Pass
from playbooks.model.edits import SetBounds
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.activity import REDUNDANT
from playbooks.views.workload.view import WorkloadView

ONE_A_ZONE = 3  # up to here a minimum needs no excuse
LARGE = 10


def at_min(view: WorkloadView) -> Iterator[Finding]:
    """The minimum, not a metric, gives the count. That is fine unless it is pinned, or far above the need."""
    next_pass, owner = view.next_pass, view.scaled_object
    if view.is_idle_under_keda:
        yield finding(view, "hpa.at-min", Role.EXPLAINS, {"minimum": 0, "is_idle": True})
        return
    if next_pass is None or next_pass.is_switched_off or next_pass.current > next_pass.minimum:
        return
    if owner and owner.idle_count is not None and not next_pass.is_out_of_bounds:
        return  # KEDA goes below the HPA's minimum, so its rules tell why it hasn't
    minimum, need = next_pass.minimum, _need(next_pass)
    if need is not None and need > minimum and not next_pass.is_out_of_bounds:
        return
    has_surplus = need is not None and max(need, REDUNDANT) < minimum == next_pass.current
    is_pinned = minimum == next_pass.maximum
    is_excessive = minimum >= LARGE and need is not None and need <= minimum / 4
    role = Role.HOLDS if has_surplus and (is_pinned or is_excessive) else Role.EXPLAINS
    is_in_force = owner is None or owner.spec.min_replica_count == minimum
    edits = []
    if need is not None and has_surplus and is_in_force and (minimum > ONE_A_ZONE or role is Role.HOLDS):
        edits = [SetBounds(max(need, REDUNDANT))]
    facts = {"minimum": minimum, "asks_for": need, "is_pinned": is_pinned, "is_idle": False}
    yield finding(view, "hpa.at-min", role, facts, edits=edits)


def _need(next_pass: Pass) -> int | None:
    return next_pass.asked if len(next_pass.proposals) == len(next_pass.gauges) else None
