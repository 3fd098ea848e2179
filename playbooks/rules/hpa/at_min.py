from collections.abc import Iterator

from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.needs import peak_need
from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.minimum import ONE_A_ZONE, judge_minimum
from playbooks.views.workload.activity import REDUNDANT
from playbooks.views.workload.view import WorkloadView


@rule("hpa.at-min", applies_to=scopes.HPA_BOUNDS, rank=Rank.SIZE + 2)
def at_min(view: WorkloadView) -> Iterator[Found]:
    """The minimum gives the count. That is fine unless the load needs less and the minimum is above 2 and equals
    the maximum, or is 10 or more and four times the need. With a day or more on record, a minimum above 3 is also held
    if it is twice the highest need of the last week.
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
    peak = _recorded_peak(view) if minimum > ONE_A_ZONE and lower else None
    if peak is not None and max(peak, REDUNDANT) <= minimum / 2:
        role, lower = Role.HOLDS, max(peak, lower or 0)
    is_in_force = owner is None or owner.spec.min_replica_count == minimum
    edits = [SetBounds(lower)] if lower and is_in_force else []
    facts = {"minimum": minimum, "asks_for": need, "is_pinned": is_pinned, "is_idle": False, "peak": peak}
    yield Found(role, facts, edits=edits)


def _need(next_pass: Pass) -> int | None:
    return next_pass.asked if len(next_pass.proposals) == len(next_pass.gauges) else None


def _recorded_peak(view: WorkloadView) -> int | None:
    """Scans come each minute, and a week's record is too much to read for each of them."""
    world, ref = view.world, view.scaler_ref

    def read() -> int | None:
        return peak_need(world.last_week(ref))

    hour = world.now.replace(minute=0, second=0, microsecond=0)
    kept = None if world.backtests else world.kept(("peak need", ref), hour, read)
    return read() if kept is None else kept
