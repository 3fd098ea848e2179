from collections.abc import Iterator

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.edits import Scale
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.situation.situation import Situation


def target_zero(situation: Situation) -> Iterator[Finding]:
    """A target at zero switches its HPA off. Under KEDA that is the normal way to be idle."""
    next_pass = situation.next_pass
    if next_pass is None or not next_pass.is_switched_off or situation.is_idle_under_keda:
        return
    minimum, successor = next_pass.minimum, _successor(situation)
    facts = {
        "workload": str(situation.workload_ref),
        "minimum": minimum,
        "rollout": successor,
        "is_keda": situation.is_keda_owned,
    }
    by_hand = wording.kubectl("scale", situation.workload_ref, f"--replicas={minimum}")
    commands = [] if situation.workload else [by_hand]
    edits = [] if successor else [Scale(minimum)]
    yield finding(situation, "hpa.target-zero", Role.HOLDS, facts, edits=edits, commands=commands)


def _successor(situation: Situation) -> str | None:
    """A Rollout that has taken over from the Deployment, which is then meant to stay at zero."""
    rollouts = situation.world.workloads_by_name(kinds.ROLLOUT, situation.target.namespace).values()
    wanted = situation.workload_ref.kind, situation.workload_ref.name
    return next(
        (each.name for each in rollouts if (ref := each.spec.workload_ref) and (ref.kind, ref.name) == wanted), None
    )
