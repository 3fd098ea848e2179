"""Cordons nodes and evicts their pods."""

from collections.abc import Collection
from functools import partial
from itertools import chain

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from playbooks.controllers.karpenter.budgets import EMPTY
from playbooks.controllers.scheduler.layout import Emptied
from playbooks.fixes import AnyTarget, Draft, Effect, FixKind, Refused, StoredEdit, Undoable, builds, may, removal
from playbooks.fixes.safety.evictions import owner_of, shortfall, why_it_must_stay, why_stranded
from playbooks.fixes.safety.zones import harm_of_removing_nodes
from playbooks.model import Group, Node, Unread, World, kinds, or_empty
from playbooks.model.fix import Fix, NodesEmptied, Removal
from playbooks.model.karpenter import DO_NOT_DISRUPT, NodePool
from playbooks.model.steps import Change, EvictPod, Patch
from playbooks.views.karpenter.install import karpenter_deployment
from playbooks.views.node.destinations import find_destinations
from playbooks.views.node.view import NodeView

MOST_NODES = 5
MOST_PODS = 40  # each is named on the card
START_SECONDS = 300
_CORDON = ("spec", "unschedulable")


def _removal(world: World, fix: Fix) -> Removal:
    assert isinstance(fix.request.edit, DrainNodes)
    return Removal(len(fix.request.edit.nodes), removal.pods(world, fix).pods)


KIND = FixKind(
    name="node.drain",
    does="It cordons up to 5 nodes and evicts their pods through the Eviction API. Each eviction waits until the "
    "pod's workload is all Ready again. After 5 minutes without progress, the cordon is lifted.",
    never="It never evicts a pod that fits nowhere else, is its workload's only one, has local data, opts out, "
    "tolerates the cordon, or has no ReplicaSet or StatefulSet. It never empties a node that a minimum or a "
    "setting would keep anyway.",
    undoable=Undoable.NO,
    removes=_removal,
    needs=(*may("patch", kinds.NODE), *may("create", kinds.POD, part="eviction")),
)


class DrainNodes(StoredEdit, frozen=True, tag="drain-nodes"):
    nodes: tuple[str, ...]


@builds(DrainNodes, on=AnyTarget)
def drain(target: AnyTarget, edit: DrainNodes) -> Draft:
    world = target.world
    views = [NodeView.named(world, name) for name in edit.nodes]
    pods = [pod for view in views for pod in view.work if pod.is_live]
    if len(views) > MOST_NODES or len(pods) > MOST_PODS:
        raise Refused(f"one drain covers at most {MOST_NODES} nodes and {MOST_PODS} pods")
    for view in views:
        _check_node(view, edit.nodes)
    if not pods:
        raise Refused("there is nothing to evict")
    owners = tuple(sorted({owner for pod in pods if (owner := owner_of(world, pod))}))
    shortfalls = (world.derived(("shortfall", each), partial(shortfall, world, each)) for each in owners)
    reasons = chain((why_it_must_stay(world, pod) for pod in pods), () if world.is_partial else shortfalls)
    if reason := next(filter(None, reasons), "") or why_stranded(
        find_destinations(world, pods, edit.nodes, Emptied.IS_CORDONED)
    ):
        raise Refused(reason)
    # Last, so that its advice is given only where nothing else forbids the drain.
    for group in filter(None, (view.group for view in views)):
        if harm := harm_of_removing_nodes(group, edit.nodes):
            raise Refused(f"No drain is offered: {harm}", is_advice=True)

    def cordon(view: NodeView, before: bool | None, after: bool | None) -> Patch:
        return Patch(view.ref, "v1", view.node.metadata.uid, (Change(_CORDON, before, after),))

    open_ones = [view for view in views if not view.node.spec.unschedulable]
    evictions = (EvictPod(world.ref(pod), pod.metadata.uid, pod.spec.node_name) for pod in pods)
    grace = max(pod.spec.grace_seconds for pod in pods)
    what = edit.nodes[0] if len(views) == 1 else wording.plural(len(views), "node")
    moved = f"{wording.plural(len(pods), 'pod')} will move to nodes with room, one pod of a workload at a time."
    return Draft(
        KIND,
        f"Drain {what}",
        Effect(
            f"{moved} {' '.join(dict.fromkeys(map(_what_follows, views)))}",
            NodesEmptied(edit.nodes, owners),
            grace + START_SECONDS,
        ),
        "Each pod restarts, so its workload is one pod short meanwhile. If it stalls, the cordon is lifted.",
        (*(cordon(view, None, True) for view in open_ones), *evictions),
        fallback=tuple(cordon(view, True, None) for view in open_ones),
    )


def _check_node(view: NodeView, drained: Collection[str]) -> None:
    """An emptied node that nothing will remove is only lost capacity."""
    name, notes = view.node.name, view.node.metadata.annotations
    if isinstance(view.pods, Unread):
        raise Refused(f"the pods on {name} can't be read ({view.pods.reason})")
    if view.is_leaving:
        raise Refused(f"{name} is being removed already")
    if "true" in (notes.get(SCALE_DOWN_DISABLED), notes.get(DO_NOT_DISRUPT)):
        raise Refused(f"{name} is marked to stay")
    if isinstance(view.group_read, Unread) and view.group_read.is_failure:
        raise Refused(f"the group of {name} can't be read ({view.group_read.reason})")
    if view.group:
        # Those that are cordoned already will go first.
        nodes, group = view.group.cluster.nodes.values(), view.group.group
        going = sum(node.name in drained or node.spec.unschedulable for node in nodes if _counts(group, node))
        if group.desired_capacity - going < view.group.minimum:
            raise Refused(f"the minimum of {view.group.minimum} would keep {group.name} from losing that many nodes")
    if _is_removal_off(view):
        raise Refused(f"its autoscaler wouldn't remove {name} even when empty")


def _counts(group: Group, node: Node) -> bool:
    member = group.member(node.instance_id)
    return member is None or member.counts


def _is_removal_off(view: NodeView) -> bool:
    if not view.is_karpenters:
        return not view.options.flags.switch("scale-down-enabled", True)
    node = view.karpenter
    # DaemonSets' pods stay through our drain, and Karpenter obeys their opt-outs and budgets.
    if any(not pod.is_work for pod in node.blocking_pods) or node.lacks_claim or not node.is_initialized:
        return True
    if _is_karpenter_stopped(view):
        return True
    if not isinstance(node.pool, NodePool):
        return node.pool is None and not view.world.is_partial
    is_closed = node.allowance(EMPTY).opens_at is None
    return is_closed or node.pool.spec.disruption.consolidate_after == "Never" or node.pool.is_static


def _is_karpenter_stopped(view: NodeView) -> bool:
    deployment = None if view.is_auto_modes else karpenter_deployment(view.world)
    is_down = deployment is not None and deployment.status is not None and not deployment.status.ready_replicas
    is_off = deployment is not None and deployment.spec.replicas == 0
    claims = (each for each in or_empty(view.world.node_claims()) if each.spec.is_auto_modes == view.is_auto_modes)
    return is_down or is_off or not all(each.is_launched for each in claims)


def _what_follows(view: NodeView) -> str:
    if view.is_karpenters:
        return "Karpenter then removes what is empty."
    is_managed = view.group.autoscaler is not None if view.group else view.group_read is not None
    if view.autoscaler and not view.autoscaler.outage and is_managed:
        wait = wording.span(view.options.wait(is_ready=True).value)
        return f"The cordon stays, and Cluster Autoscaler removes an empty node after {wait}."
    return "The cordon stays. No working autoscaler was seen to manage it, so removing an empty node is up to you."
