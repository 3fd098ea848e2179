from collections.abc import Iterator

from msgspec.structs import replace

from playbooks import wording
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule("hpa.duplicate", applies_to=scopes.WORKLOAD, rank=Rank.CONTROLLER_STOPPED + 3)
def duplicate(view: WorkloadView) -> Iterator[Found]:
    """Several HPAs select the same pods, so the controller runs none of them."""
    if view.hpa is None or view.is_target_missing or not view.rivals:
        return
    own = view.world.ref(view.hpa)
    commands = [wording.kubectl("get", replace(own, name=name), "-o", "yaml") for name in view.rivals[:3]]
    facts = {"hpa": own.name, "rivals": view.rivals, "asks_for": view.next_pass and view.next_pass.asked}
    yield Found(Role.HOLDS, facts, commands=commands, wants=view.wants)
