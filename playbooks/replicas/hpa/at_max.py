from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.hpa.descent import SYNC_SECONDS
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.view import WorkloadView


def at_max(view: WorkloadView) -> Iterator[Finding]:
    """The maximum, not a metric, gives the count."""
    next_pass = view.next_pass
    if next_pass is None or view.hpa is None:
        return
    able = view.hpa.status.condition("AbleToScale")
    facts = {"maximum": next_pass.maximum, "asks_for": next_pass.asked, "error": able.message if able.is_false else ""}
    if next_pass.current > next_pass.maximum and able.is_false:
        yield finding(view, "hpa.at-max", Role.HOLDS, facts)
    elif next_pass.current > next_pass.maximum:
        ends_at = view.world.now + timedelta(seconds=SYNC_SECONDS)
        yield finding(view, "hpa.at-max", Role.WAITS, facts, ends_at=ends_at)
    elif not next_pass.is_contested and (next_pass.asked or 0) > next_pass.maximum:
        yield finding(view, "hpa.at-max", Role.EXPLAINS, facts)
