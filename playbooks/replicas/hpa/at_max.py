from collections.abc import Iterator
from datetime import timedelta

from playbooks.model.report import Finding, Role
from playbooks.replay.descent import SYNC_SECONDS
from playbooks.replicas.findings import finding
from playbooks.situation.situation import Situation


def at_max(situation: Situation) -> Iterator[Finding]:
    """The maximum, not a metric, gives the count."""
    next_pass = situation.next_pass
    if next_pass is None or situation.hpa is None:
        return
    able = situation.hpa.status.condition("AbleToScale")
    facts = {"maximum": next_pass.maximum, "asks_for": next_pass.asked, "error": able.message if able.is_false else ""}
    if next_pass.current > next_pass.maximum and able.is_false:
        yield finding(situation, "hpa.at-max", Role.HOLDS, facts)
    elif next_pass.current > next_pass.maximum:
        ends_at = situation.world.now + timedelta(seconds=SYNC_SECONDS)
        yield finding(situation, "hpa.at-max", Role.WAITS, facts, ends_at=ends_at)
    elif not next_pass.is_contested and (next_pass.asked or 0) > next_pass.maximum:
        yield finding(situation, "hpa.at-max", Role.EXPLAINS, facts)
