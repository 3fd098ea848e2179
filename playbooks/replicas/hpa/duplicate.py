from collections.abc import Iterator

from msgspec.structs import replace

from playbooks import wording
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.view import WorkloadView


def duplicate(view: WorkloadView) -> Iterator[Finding]:
    """When several HPAs select one pod, the controller runs none of them."""
    if view.hpa is None or view.is_target_missing or not view.rivals:
        return
    own = view.world.ref(view.hpa)
    commands = [wording.kubectl("get", replace(own, name=name), "-o", "yaml") for name in view.rivals[:3]]
    facts = {"hpa": own.name, "rivals": view.rivals, "asks_for": view.next_pass and view.next_pass.asked}
    yield finding(view, "hpa.duplicate", Role.HOLDS, facts, commands=commands)
