from collections.abc import Iterator

from playbooks import wording
from playbooks.model.edits import Scale
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.situation.situation import Situation


def target_zero(situation: Situation) -> Iterator[Finding]:
    """A target at zero switches its HPA off. Under KEDA that is the normal way to be idle."""
    next_pass = situation.next_pass
    if next_pass is None or not next_pass.is_switched_off or situation.is_keda_owned:
        return
    minimum = next_pass.minimum
    commands = [] if situation.workload else [wording.kubectl("scale", situation.workload_ref, f"--replicas={minimum}")]
    facts = {"workload": str(situation.workload_ref), "minimum": minimum}
    yield finding(situation, "hpa.target-zero", Role.HOLDS, facts, edits=[Scale(minimum)], commands=commands)
