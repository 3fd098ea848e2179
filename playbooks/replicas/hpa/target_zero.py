from collections.abc import Iterator

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.edits import Scale
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.view import WorkloadView


def target_zero(view: WorkloadView) -> Iterator[Finding]:
    """A target at zero switches its HPA off. Under KEDA that is the normal way to be idle."""
    next_pass = view.next_pass
    if next_pass is None or not next_pass.is_switched_off or view.is_idle_under_keda:
        return
    minimum, successor = next_pass.minimum, _successor(view)
    facts = {
        "workload": str(view.workload_ref),
        "minimum": minimum,
        "rollout": successor,
        "is_keda": view.is_keda_owned,
    }
    by_hand = wording.kubectl("scale", view.workload_ref, f"--replicas={minimum}")
    commands = [] if view.workload else [by_hand]
    edits = [] if successor else [Scale(minimum)]
    yield finding(view, "hpa.target-zero", Role.HOLDS, facts, edits=edits, commands=commands)


def _successor(view: WorkloadView) -> str | None:
    """A Rollout that has taken over from the Deployment, which is then meant to stay at zero."""
    rollouts = view.world.workloads_by_name(kinds.ROLLOUT, view.target.namespace).values()
    wanted = view.workload_ref.kind, view.workload_ref.name
    return next(
        (each.name for each in rollouts if (ref := each.spec.workload_ref) and (ref.kind, ref.name) == wanted), None
    )
