"""What must hold for an eviction: when a drain is offered, and again just before each call."""

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, ScaleDownFlags, local_volumes
from playbooks.controllers.eviction import refusing_budgets
from playbooks.controllers.scheduler.fit import CORDON
from playbooks.controllers.scheduler.layout import Emptied, Stranded
from playbooks.fixes.safety.zones import harm_of_removing_nodes
from playbooks.model import Node, Pod, Ref, Unread, Workload, World, kinds
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.model.meta import ObjectName
from playbooks.model.steps import EvictPod
from playbooks.views.node.destinations import Destinations, find_destinations
from playbooks.views.node.view import NodeView

_RECREATING = (kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.REPLICATION_CONTROLLER)


def owner_of(world: World, pod: Pod) -> Ref | None:
    """Only one that is known to put the same pod back."""
    owner = pod.metadata.controller
    is_known = owner is not None and any(owner.kind == kind.name for kind in _RECREATING)
    return Ref(world.cluster, owner.kind, pod.namespace, owner.name) if owner and is_known else None


def why_it_must_stay(world: World, pod: Pod) -> str:
    notes = pod.metadata.annotations
    if (owner := owner_of(world, pod)) is None:
        return f"{pod.path} has no ReplicaSet or StatefulSet to bring it back as it was"
    if notes.get(SAFE_TO_EVICT) in ("false", "on-completion") or notes.get(DO_NOT_DISRUPT, "false") != "false":
        return f"{pod.path} is marked not to be evicted"
    if notes.get(SAFE_TO_EVICT) != "true" and (volumes := local_volumes(pod, ScaleDownFlags())):
        return f"{pod.path} keeps data on the node, in {wording.names(volumes)}"
    workload = _workload(world, owner)
    if isinstance(workload, Unread) and workload.is_failure:
        return f"{owner} can't be read ({workload.reason}), and {pod.path} may be its only pod"
    if isinstance(workload, Workload) and workload.spec.replicas == 1 and pod.is_ready:
        return f"{pod.path} is its workload's only pod, which would be down meanwhile"
    is_pinned = isinstance(workload, Workload) and workload.spec.template and workload.spec.template.spec.node_name
    if is_pinned or any(each.tolerates(CORDON) for each in pod.spec.tolerations):
        return f"{pod.path} isn't kept off by a cordon, so it could come straight back"
    return _why_budgets_refuse(world, pod)


def _why_budgets_refuse(world: World, pod: Pod) -> str:
    budgets = world.budgets(pod.namespace)
    if isinstance(budgets, Unread):
        return f"the disruption budgets can't be read ({budgets.reason})" if budgets.is_failure else ""
    if refusing := refusing_budgets(pod, budgets):
        return f"disruption budget {wording.names([each.name for each in refusing])} allows no eviction of {pod.path}"
    return ""


def shortfall(world: World, owner: Ref) -> str:
    """Whether a controller still lacks a Ready pod, such as one that was just evicted."""
    workload = _workload(world, owner)
    if not isinstance(workload, Workload) or workload.spec.selector is None:
        return f"{owner} can't be read" if workload else ""
    pods = world.pods_matching(owner.namespace, workload.spec.selector)
    if isinstance(pods, Unread):
        return f"the pods of {owner} can't be read"
    ready, wanted = sum(pod.is_live and pod.is_ready for pod in pods), workload.spec.replicas or 0
    return f"{owner} has {ready} of {wanted} pods Ready" if ready < wanted else ""


def _workload(world: World, owner: Ref) -> Workload | Unread | None:
    return world.workload(owner.namespace, ObjectName(owner.name, owner.kind, kinds.KINDS[owner.kind].api_version))


def check_eviction(world: World, step: EvictPod) -> tuple[str, str]:
    """What has become of the pod if it needs no eviction any more, and what speaks against one."""
    pod, node = world.pod(step.ref.namespace, step.ref.name), world.node(step.node)
    if unread := next((each for each in (pod, node) if isinstance(each, Unread)), None):
        return "", f"{unread.source} can't be read ({unread.reason})"
    if not isinstance(pod, Pod) or pod.metadata.uid != step.uid or not pod.is_live:
        return "it had gone already", ""
    if not isinstance(node, Node) or not node.spec.unschedulable:
        return "", f"{step.node} is no longer cordoned"
    if harm := _harm_to_zones(NodeView(world, node)):
        return "", harm
    owner = owner_of(world, pod)
    reason = why_it_must_stay(world, pod) or why_stranded(
        find_destinations(world, [pod], [step.node], Emptied.IS_CORDONED)
    )
    return "", reason or (shortfall(world, owner) if owner and pod.is_ready else "")  # last, since it changes fastest


def _harm_to_zones(view: NodeView) -> str:
    if isinstance(view.group_read, Unread) and view.group_read.is_failure:
        return f"the group of {view.node.name} can't be read ({view.group_read.reason})"
    return harm_of_removing_nodes(view.group, [view.node.name]) if view.group else ""


def why_stranded(destinations: Destinations) -> str:
    if isinstance(destinations, Unread):
        return f"it can't be told whether the pods fit elsewhere ({destinations.source}: {destinations.reason})"
    if isinstance(destinations, Stranded):
        return f"{destinations.pod.path} fits on no other node" + (
            f" ({destinations.fault})" if destinations.fault else ""
        )
    return ""
