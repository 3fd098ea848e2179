"""Which pods a scale-in should take, so that the most nodes empty and the zone spread holds."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED, ScaleDownFlags, is_movable
from playbooks.controllers.replica_set import deletion_cost
from playbooks.model import Node, Pod, Unread, cached_property, or_empty
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.model.placement import ZONE, Spread
from playbooks.views.node.destinations import layout_of
from playbooks.views.node.view import NodeView
from playbooks.views.workload.removal_order import coming_counts, victims
from playbooks.views.workload.view import WorkloadView

OUR_COST = "scalewhy/deletion-cost"  # repeats a cost that a fix set, so that it is known as ours
NODES_READ_SINGLY = 200  # past that, one list of the whole cluster costs less
MOST_COSTS = 25  # each is named on the card
COST_STEP = 100
LOWEST_COST = -(2**31)


def has_our_cost(pod: Pod) -> bool:
    return pod.metadata.annotations.get(OUR_COST) == str(deletion_cost(pod))


@dataclass(frozen=True)
class PodPlacement:
    """Where a workload's pods sit, and with whom."""

    view: WorkloadView

    @cached_property
    def pods(self) -> list[Pod]:
        return [pod for pod in self.view.own_pods if pod.is_live]

    @cached_property
    def in_order(self) -> list[Pod]:
        """As the controller would take them."""
        return victims(self.view, [0])

    @cached_property
    def by_node(self) -> dict[str, list[Pod]]:
        found = defaultdict(list)
        for pod in (each for each in self.pods if each.spec.node_name):
            found[pod.spec.node_name].append(pod)
        return dict(found)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Empty unless all could be read."""
        return self._read_nodes(list(self.by_node))

    @cached_property
    def exclusive_nodes(self) -> list[str]:
        """The nodes that only this workload keeps. Those with the fewest pods first, then the newest."""
        own, world, cutoff = (
            {pod.path for pod in self.view.own_pods},
            self.view.world,
            ScaleDownFlags().expendable_below,
        )

        def is_exclusive(pods: Sequence[Pod] | Unread) -> bool:
            others = (pod for pod in or_empty(pods) if pod.path not in own and pod.spec.priority >= cutoff)
            return not isinstance(pods, Unread) and not any(map(is_movable, others))

        def is_kept(node: Node) -> bool:
            return "true" in map(node.metadata.annotations.get, (SCALE_DOWN_DISABLED, DO_NOT_DISRUPT))

        def order(node: Node) -> tuple[int, float, str]:
            return len(self.by_node[node.name]), -(node.metadata.creation_timestamp or world.now).timestamp(), node.name

        if world.is_partial and not self.nodes:
            return []
        sole = [name for name, pods in zip(self.by_node, self._pods_of_each_node(), strict=True) if is_exclusive(pods)]
        return [node.name for node in sorted(self._read_nodes(sole).values(), key=order) if not is_kept(node)]

    def _pods_of_each_node(self) -> Iterable[Sequence[Pod] | Unread]:
        world = self.view.world
        if len(self.by_node) <= NODES_READ_SINGLY or world.is_partial:
            return world.for_each(world.pods_on, self.by_node)
        layout = layout_of(world)
        return (layout if isinstance(layout, Unread) else layout.pods.on(name) for name in self.by_node)

    def _read_nodes(self, names: list[str]) -> dict[str, Node]:
        world, wanted = self.view.world, set(names)
        are_few = len(names) <= NODES_READ_SINGLY and not world.is_partial
        read = world.for_each(world.node, names) if are_few else or_empty(world.nodes())
        found = {node.name: node for node in read if isinstance(node, Node) and node.name in wanted}
        return found if len(found) == len(wanted) else {}

    @cached_property
    def removable(self) -> list[str]:
        """As many of those as their groups' minimums would let go."""
        taken: Counter[str] = Counter()
        found = []
        for name in self.exclusive_nodes if self.exclusive_nodes and self.nodes else ():
            group = NodeView(self.view.world, self.nodes[name]).group
            if group is None or taken[group.group.name] < group.group.desired_capacity - group.minimum:
                taken[group.group.name if group else ""] += 1
                found.append(name)
        return found

    @cached_property
    def spread(self) -> Spread | None:
        constraints = self.pods[0].spec.topology_spread_constraints if self.pods else ()
        return next((each for each in constraints if each.topology_key != "kubernetes.io/hostname"), None)

    def zone_of(self, pod: Pod) -> str:
        node = self.nodes.get(pod.spec.node_name)
        return node.metadata.labels.get(self.spread.topology_key if self.spread else ZONE, "") if node else ""

    def zones_without(self, gone: Iterable[Pod]) -> Counter[str]:
        zones = Counter(map(self.zone_of, self.pods))
        zones.subtract(map(self.zone_of, gone))
        del zones[""]
        return zones

    def emptied_by(self, gone: Sequence[Pod]) -> list[str]:
        names = {pod.name for pod in gone}
        return sorted(node for node in self.removable if all(pod.name in names for pod in self.by_node[node]))

    def keeps_spread(self, gone: Sequence[Pod]) -> bool:
        """By its constraint, or no worse than now. Without one, no zone is lost that would have stayed."""
        before, after = self.zones_without(()), self.zones_without(gone)
        if self.spread:
            return skew(after) <= max(self.spread.max_skew, skew(before))
        return len(+after) >= self._zones_left_unsteered

    @cached_property
    def _zones_left_unsteered(self) -> int:
        unsteered = victims(self.view, coming_counts(self.view), costs_for(self, ()))
        return len(+self.zones_without(unsteered))


def skew(zones: Counter[str]) -> int:
    return max(zones.values(), default=0) - min(zones.values(), default=0)


def steer(placement: PodPlacement, counts: Sequence[int]) -> dict[str, int]:
    """The fewest deletion costs, by pod, under which the descent through `counts` empties the most nodes."""
    surplus = len(placement.pods) - counts[-1]
    costs = _costs_taking(placement, [], counts)
    chosen: list[Pod] = []
    for node in placement.removable:
        more = [*chosen, *placement.by_node[node]]
        if (
            len(more) > surplus
            or any(map(is_protected, more))
            or not placement.keeps_spread(_levelled(placement, more, counts))
        ):
            continue
        if len(tried := _costs_taking(placement, more, counts)) > MOST_COSTS:
            break
        chosen, costs = more, tried
    return costs


def is_protected(pod: Pod) -> bool:
    return deletion_cost(pod) > 0


def _costs_taking(placement: PodPlacement, chosen: Sequence[Pod], counts: Sequence[int]) -> dict[str, int]:
    """On those alone if the controller's own choice of the rest keeps the spread."""
    costs = costs_for(placement, chosen)
    is_enough = placement.keeps_spread(victims(placement.view, counts, costs))
    return costs if is_enough else costs_for(placement, _levelled(placement, chosen, counts))


def costs_for(placement: PodPlacement, chosen: Sequence[Pod]) -> dict[str, int]:
    """Below every cost that someone else has set. Ours on other pods go back to 0."""
    lowest = min((deletion_cost(pod) for pod in placement.pods if not has_our_cost(pod)), default=0)
    cleared = {pod.name: 0 for pod in placement.pods if has_our_cost(pod)}
    return cleared | {pod.name: max(LOWEST_COST, min(0, lowest) - COST_STEP) for pod in chosen}


def _levelled(placement: PodPlacement, chosen: Sequence[Pod], counts: Sequence[int]) -> list[Pod]:
    """With the rest of the victims taken from the fullest zone, in the controller's own order."""
    names, gone, zones = {pod.name for pod in chosen}, list(chosen), placement.zones_without(chosen)
    # An unready pod goes first whatever its cost, and one that someone gave a cost to stay goes last.
    queues: dict[tuple[bool, bool, str], deque[tuple[int, Pod]]] = defaultdict(deque)
    for at, pod in enumerate(placement.in_order):
        if pod.name not in names:
            queues[not pod.is_ready, not is_protected(pod), placement.zone_of(pod)].append((at, pod))
    while any(queues.values()) and len(placement.pods) - len(gone) > counts[-1]:
        key = max((e for e in queues if queues[e]), key=lambda e: (e[0], e[1], zones[e[2]], -queues[e][0][0]))
        gone.append(queues[key].popleft()[1])
        zones[key[2]] -= 1
    return gone
