from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.hpa.descent import SYNC_SECONDS
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule("hpa.at-max", applies_to=scopes.HPA_BOUNDS, rank=Rank.SIZE + 1)
def at_max(view: WorkloadView) -> Iterator[Found]:
    """The maximum gives the count. A count above the maximum is a wait, or held if the controller can't scale the
    workload.
    """
    next_pass = view.next_pass
    if next_pass is None or view.hpa is None:
        return
    able = view.hpa.status.condition("AbleToScale")
    facts = {"maximum": next_pass.maximum, "asks_for": next_pass.asked, "error": able.message if able.is_false else ""}
    if next_pass.current > next_pass.maximum and able.is_false:
        yield Found(Role.HOLDS, facts)
    elif next_pass.current > next_pass.maximum:
        ends_at = view.world.now + timedelta(seconds=SYNC_SECONDS)
        yield Found(Role.WAITS, facts, ends_at=ends_at)
    elif not next_pass.is_contested and (next_pass.asked or 0) > next_pass.maximum:
        yield Found(Role.EXPLAINS, facts)
