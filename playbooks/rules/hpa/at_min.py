from collections.abc import Iterator

from playbooks.controllers.hpa.decision import Pass
from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.minimum import judge_minimum
from playbooks.views.workload.view import WorkloadView


@rule("hpa.at-min", applies_to=scopes.HPA_BOUNDS, rank=Rank.SIZE + 2)
def at_min(view: WorkloadView) -> Iterator[Found]:
    """The minimum gives the count. That is fine unless the load needs less and the minimum is above 2 and equals
    the maximum, or is 10 or more and four times the need.
    """
    next_pass, owner = view.next_pass, view.scaled_object
    if view.is_idle_under_keda:
        yield Found(Role.EXPLAINS, {"minimum": 0, "is_idle": True})
        return
    if next_pass is None or next_pass.is_switched_off or next_pass.current > next_pass.minimum:
        return
    if owner and owner.idle_count is not None and not next_pass.is_out_of_bounds:
        return  # KEDA goes below the HPA's minimum, so its rules tell why it hasn't
    minimum, need = next_pass.minimum, _need(next_pass)
    if need is not None and need > minimum and not next_pass.is_out_of_bounds:
        return
    is_pinned = minimum == next_pass.maximum
    role, lower = judge_minimum(minimum, need if next_pass.current == minimum else None, is_pinned=is_pinned)
    is_in_force = owner is None or owner.spec.min_replica_count == minimum
    edits = [SetBounds(lower)] if lower and is_in_force else []
    facts = {"minimum": minimum, "asks_for": need, "is_pinned": is_pinned, "is_idle": False}
    yield Found(role, facts, edits=edits)


def _need(next_pass: Pass) -> int | None:
    return next_pass.asked if len(next_pass.proposals) == len(next_pass.gauges) else None
