"""What speaks against counting a node: a source that wasn't read, or an eviction that does harm."""

from playbooks.model import kinds, or_empty
from playbooks.model.pods import Pod
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.views.node.view import NodeView
from playbooks.views.node.volumes import Volumes


def gaps_of(view: NodeView) -> list[Unread]:
    """The unread sources that might keep this node. Files lack budgets also where the cluster has none."""
    world = view.world
    of_autoscaler = (view.karpenter.pool, world.node_claims()) if view.is_karpenters else (view.group_read,)
    budgets = map(world.budgets, dict.fromkeys(pod.namespace for pod in or_empty(view.pods)))
    failed = (each for each in budgets if isinstance(each, Unread) and each.is_failure)
    return [each for each in (*of_autoscaler, Volumes(world).gap(view.work), *failed) if isinstance(each, Unread)]


def harm_of_evicting(world: World, pod: Pod) -> str:
    """Where it costs more than a restart."""
    owner = pod.metadata.controller
    if owner and owner.kind == "Job":
        return "cuts off a Job that would end by itself"
    if pod.is_work and any(each.host_path is not None for each in pod.spec.volumes):
        return "loses what it keeps on the node's disk"
    if owner and owner.kind == kinds.STATEFUL_SET.name:
        workload = world.workloads_by_name(kinds.STATEFUL_SET, pod.namespace).get(owner.name)
        if workload and workload.spec.replicas == 1:
            return "takes a StatefulSet's only pod down"
    return ""
