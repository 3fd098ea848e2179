from collections.abc import Iterator

from msgspec.structs import replace

from playbooks import wording
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.situation.situation import Situation


def duplicate(situation: Situation) -> Iterator[Finding]:
    """When several HPAs select one pod, the controller runs none of them."""
    if situation.hpa is None or situation.is_target_missing or not situation.rivals:
        return
    own = situation.world.ref(situation.hpa)
    commands = [wording.kubectl("get", replace(own, name=name), "-o", "yaml") for name in situation.rivals[:3]]
    facts = {"hpa": own.name, "rivals": situation.rivals, "asks_for": situation.next_pass and situation.next_pass.asked}
    yield finding(situation, "hpa.duplicate", Role.HOLDS, facts, commands=commands)
