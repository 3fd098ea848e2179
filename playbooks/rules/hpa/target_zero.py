from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.kinds.workload_scale import Scale
from playbooks.model import kinds
from playbooks.model.keda import PAUSED_SCALE_OUT
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule("hpa.target-zero", applies_to=scopes.WORKLOAD, rank=Rank.CONTROLLER_STOPPED + 4)
def target_zero(view: WorkloadView) -> Iterator[Found]:
    """The workload is at zero, which switches its HPA off. Under KEDA that is the normal way to be idle, so it is
    reported only where KEDA should have woken it.
    """
    next_pass = view.next_pass
    if next_pass is None or not next_pass.is_switched_off or view.is_idle_under_keda:
        return
    if view.scaled_object and view.scaled_object.is_marked(PAUSED_SCALE_OUT):
        return  # keda.paused has the cause
    minimum, successor = next_pass.minimum, _successor(view)
    facts = {
        "workload": str(view.workload_ref),
        "minimum": minimum,
        "rollout": successor,
        "is_keda": view.is_keda_owned,
    }
    by_hand = wording.kubectl("scale", view.workload_ref, f"--replicas={max(1, minimum)}")
    commands = [] if view.workload else [by_hand]
    edits = [] if successor else [Scale(max(1, minimum))]
    yield Found(Role.HOLDS, facts, edits=edits, commands=commands, wants=Wants.NEITHER if successor else Wants.MORE)


def _successor(view: WorkloadView) -> str | None:
    """A Rollout that has taken over from the Deployment, which is then meant to stay at zero."""
    rollouts = view.world.workloads_by_name(kinds.ROLLOUT, view.target.namespace).values()
    wanted = view.workload_ref.kind, view.workload_ref.name
    return next(
        (each.name for each in rollouts if (ref := each.spec.workload_ref) and (ref.kind, ref.name) == wanted), None
    )
