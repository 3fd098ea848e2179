"""Whether nodes will come for more replicas of a workload."""

from msgspec.structs import replace

from playbooks import wording
from playbooks.controllers.scheduler.fit import Host, requests_of
from playbooks.model import Pod, Unread
from playbooks.views.launch.pod import PodView
from playbooks.views.node.destinations import layout_of
from playbooks.views.workload.view import WorkloadView


def room_for(view: WorkloadView, extra: int) -> str:
    """One sentence. What can't be read for it is no gap in the answer, so it has a World of its own."""
    world, pod = view.world.afresh(), next((each for each in view.own_pods if each.is_live), None)
    layout = layout_of(world) if pod else None
    if pod is None or layout is None or isinstance(layout, Unread):
        return "Whether nodes have room for the new pods wasn't read."
    pod = _like(pod)
    free = sum(_copies(pod, layout.hosts[name]) for name, obstacles in layout.obstacles(pod) if not obstacles)
    if free >= extra:
        return "The present nodes have room for the new pods."
    some = (
        f"The present nodes have room for {free} of the {extra} new pods"
        if free
        else "No node has room for the new pods"
    )
    return f"{some}, and {_growth(PodView(world, pod))}."


def _like(pod: Pod) -> Pod:
    """Another replica, which has no node, and would get volumes of its own."""
    return replace(pod, spec=replace(pod.spec, node_name="", volumes=()))


def _copies(pod: Pod, host: Host) -> int:
    if pod.spec.host_ports or pod.spec.affinity.pod_anti_affinity.required:
        return 1
    return min(host.room.get(name, 0) // milli for name, milli in requests_of(pod.spec).items() if milli)


def _growth(view: PodView) -> str:
    if pool := next((each.pool for each in view.pools if each.fits), None):
        return f"NodePool {pool.name} can add nodes{' within its limits' if pool.spec.limits else ''}"
    if view.autoscaler and view.autoscaler.outage:
        return "no node will come, since Cluster Autoscaler isn't running"
    groups = [(each.group, each.autoscaler) for each in view.fitting_groups if each.autoscaler]
    spare = {
        group.name: min(group.max_size, autoscaler.bounds(group)[1]) - group.desired_capacity
        for group, autoscaler in groups
    }
    if name := next((name for name, nodes in spare.items() if nodes > 0), None):
        return f"{name} can add up to {wording.plural(spare[name], 'node')}"
    if spare:
        return f"no node will come, since {wording.names(list(spare))} can't grow: raise that maximum too"
    if isinstance(view.world.account.groups(), Unread) or isinstance(view.autoscaler_read, Unread):
        return "whether nodes will come wasn't read"
    return "no autoscaler has a group that would take them"
