from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.autoscaler.options import Options
from playbooks.views.launch.pod import PodView


@rule("launch.expendable", applies_to=scopes.POD_ITSELF, rank=Rank.CONTROLLER_STOPPED + 10)
def expendable(view: PodView) -> Iterator[Found]:
    """A pending pod's priority is under Cluster Autoscaler's cutoff, so it adds no node for that pod."""
    if view.pod.spec.node_name or view.autoscaler is None:
        return
    priority, cutoff = view.pod.spec.priority, Options(view.autoscaler, None).rules.expendable_below
    if priority < cutoff and not view.pools:
        yield Found(Role.HOLDS, {"pod": view.pod.path, "priority": priority, "cutoff": cutoff})
