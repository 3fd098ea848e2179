from collections.abc import Iterator

from playbooks.model.edits import EnableScaleDown
from playbooks.model.keda import PAUSED_SCALE_IN
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.situation.situation import Situation


def scale_down_disabled(situation: Situation) -> Iterator[Finding]:
    """The status shows this as an ordinary rate limit; only the spec tells."""
    next_pass, owner = situation.next_pass, situation.scaled_object
    if next_pass is None or not next_pass.brakes.is_disabled or (owner and owner.is_marked(PAUSED_SCALE_IN)):
        return
    role = Role.HOLDS if next_pass.current > next_pass.minimum else Role.NOTE
    facts = {"asks_for": None if next_pass.asked is None else next_pass.within_bounds(next_pass.asked)}
    yield finding(situation, "hpa.scale-down-disabled", role, facts, edits=[EnableScaleDown()])
