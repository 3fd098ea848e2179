"""node.drain"""

from playbooks import wording
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.eviction_safety import homelessness, owner_of, shortfall, why_it_must_stay
from playbooks.fleet.node_view import NodeView
from playbooks.fleet.occupancy import rehoming
from playbooks.model.edits import DrainNodes
from playbooks.model.fix import Effect, NodesEmptied
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.model.kinds import Ref
from playbooks.model.steps import Change, EvictPod, Patch
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.replay.scale_down import SCALE_DOWN_DISABLED

MOST_NODES = 5
MOST_PODS = 40  # each is named on the card
START_SECONDS = 300
_CORDON = ("spec", "unschedulable")


def drain(world: World, _: Ref, edit: DrainNodes) -> Draft:
    views = [NodeView.named(world, name) for name in edit.nodes]
    pods = [pod for view in views for pod in view.work if pod.is_live]
    if len(views) > MOST_NODES or len(pods) > MOST_PODS:
        raise Refused(f"one drain covers at most {MOST_NODES} nodes and {MOST_PODS} pods")
    for view in views:
        _check_node(
            view,
            sum(
                each.group is not None and view.group is not None and each.group.ref == view.group.ref for each in views
            ),
        )
    if not pods:
        raise Refused("there is nothing to evict")
    owners = tuple(sorted({owner for pod in pods if (owner := owner_of(world, pod))}))
    reasons = (
        *(why_it_must_stay(world, pod) for pod in pods),
        *(() if world.is_partial else (shortfall(world, e) for e in owners)),
    )
    if reason := next(filter(None, reasons), "") or homelessness(rehoming(world, pods, edit.nodes, do_nodes_stay=True)):
        raise Refused(reason)

    def cordon(view: NodeView, before: bool | None, after: bool | None) -> Patch:
        return Patch(view.ref, "v1", view.node.metadata.uid, (Change(_CORDON, before, after),))

    open_ones = [view for view in views if not view.node.spec.unschedulable]
    evictions = (EvictPod(world.ref(pod), pod.metadata.uid, pod.spec.node_name) for pod in pods)
    grace = max(pod.spec.termination_grace_period_seconds or 30 for pod in pods)
    what = edit.nodes[0] if len(views) == 1 else wording.plural(len(views), "node")
    moved = f"{wording.plural(len(pods), 'pod')} move{'s' if len(pods) == 1 else ''} to nodes with room, one at a time."
    return Draft(
        "node.drain",
        f"Drain {what}",
        Effect(f"{moved} {_what_follows(views[0])}", NodesEmptied(edit.nodes, owners), grace + START_SECONDS),
        "Each pod restarts, and a workload with one replica is down meanwhile. If it stalls, the cordon is lifted.",
        (*(cordon(view, None, True) for view in open_ones), *evictions),
        is_reversible=False,
        fallback=tuple(cordon(view, True, None) for view in open_ones),
    )


def _check_node(view: NodeView, of_its_group: int) -> None:
    """An emptied node that nothing will remove is only lost capacity."""
    name, notes = view.node.name, view.node.metadata.annotations
    if isinstance(view.pods, Unread):
        raise Refused(f"the pods on {name} can't be read ({view.pods.reason})")
    if view.is_leaving:
        raise Refused(f"{name} is being removed already")
    if "true" in (notes.get(SCALE_DOWN_DISABLED), notes.get(DO_NOT_DISRUPT)):
        raise Refused(f"{name} is marked to stay")
    if view.group:
        group = view.group.group
        minimum = view.autoscaler.bounds(group)[0] if view.autoscaler else group.min_size
        if group.desired_capacity - of_its_group < minimum:
            raise Refused(f"the minimum of {minimum} would keep {group.name} from losing that many nodes")


def _what_follows(view: NodeView) -> str:
    if view.is_karpenters:
        return "Karpenter then removes what is empty."
    if view.autoscaler and not view.autoscaler.outage and (view.group is None or view.group.autoscaler):
        wait = wording.span(view.options.wait(is_ready=True).value)
        return f"The cordon stays, and Cluster Autoscaler removes an empty node after {wait}."
    return "The cordon stays. No working autoscaler was seen, so removing an empty node is up to you."
