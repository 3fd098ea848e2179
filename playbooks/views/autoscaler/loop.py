"""One loop of Cluster Autoscaler over the whole cluster, from which every node's answer is taken."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import accumulate

from playbooks.controllers import cluster_autoscaler
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SCALE_DOWN_DISABLED
from playbooks.controllers.scale_down_loop import CORDONED, Outcome, Removable, Rivalry, simulate
from playbooks.controllers.scheduler.layout import GOES_FIRST, Layout
from playbooks.model import Group, Node, Pod, Unread, World, cached_property, ids, or_empty
from playbooks.model.karpenter import POOL_LABEL
from playbooks.views.autoscaler.options import CLUSTER_LIMITS, Options
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.node.blockers import blockers_of, budgets_of
from playbooks.views.node.destinations import layout_of, reading_through, utilization_of

UNNEEDED_TAINT = "DeletionCandidateOfClusterAutoscaler"
DRAINING_TAINT = "ToBeDeletedByClusterAutoscaler"


@dataclass(frozen=True)
class Loop:
    outcome: Outcome
    without_empty_nodes: Layout  # the room that a node would have, were its blockers lifted
    at_minimum: Mapping[str, Rivalry]  # by node: the unneeded nodes of a group that may not lose them all
    gaps: Sequence[Unread]  # what the fit check had to do without, on any node


def loop_of(world: World, autoscaler: Autoscaler | None) -> Loop | Unread:
    layout = layout_of(world)
    if isinstance(layout, Unread):
        return layout
    # What can't be read of other nodes is their own answers' gap, so it is read through a World of its own.
    key = "loop", autoscaler.ref if autoscaler else None
    loop = world.derived(key, lambda: _Cluster(world.afresh(), autoscaler).loop(layout, or_empty(world.nodes())))
    for gap in loop.gaps:
        world.lacks(gap)
    return loop


@dataclass(frozen=True)
class _Cluster:
    world: World
    autoscaler: Autoscaler | None

    def loop(self, layout: Layout, nodes: Sequence[Node]) -> Loop:
        rules = Options(self.autoscaler, None).rules
        expendable = [
            pod for name in layout.hosts for pod in layout.pods.on(name) if pod.spec.priority < rules.expendable_below
        ]
        start = reading_through(self.world, layout).without(expendable)
        removable = [found for node in nodes if (found := self._removable(node, start.pods.on(node.name)))]
        start = replace(start, closed={node.name: CORDONED for node in nodes if node.spec.unschedulable})
        outcome = simulate(start, sorted(removable, key=lambda each: each.name), rules.emptied_node)
        empty = {each.name: GOES_FIRST for each in removable if not each.pods}
        closed = replace(start, closed={**start.closed, **empty})
        going = [each for each in nodes if each.name in outcome.unneeded or each.name in outcome.queued]
        return Loop(outcome, closed, self._at_minimum(going), [e for e in self.world.unread if e.only_corroborates])

    @cached_property
    def _groups(self) -> dict[str, Group]:
        """By instance."""
        return {name: group for group in or_empty(self.world.account.groups()) for name in ids(group.instances)}

    def _places_above_minimum(self, group: Group) -> int:
        minimum = max(group.min_size, self.autoscaler.bounds(group)[0] if self.autoscaler else 0)
        return group.desired_capacity - minimum

    def _is_managed(self, node: Node) -> bool:
        """Where its group wasn't read, a node is judged as if the autoscaler might remove it."""
        if (
            POOL_LABEL in node.metadata.labels
            or node.metadata.labels.get("eks.amazonaws.com/compute-type") == "fargate"
        ):
            return False
        if group := self._groups.get(node.instance_id):
            return self._places_above_minimum(group) > 0 and (not self.autoscaler or self.autoscaler.may_manage(group))
        return self.world.is_partial or isinstance(self.world.account.groups(), Unread)

    def _removable(self, node: Node, pods: Sequence[Pod]) -> Removable | None:
        options, now = Options(self.autoscaler, self._groups.get(node.instance_id)), self.world.now
        taints = {taint.key for taint in node.spec.taints}
        is_kept = node.metadata.annotations.get(SCALE_DOWN_DISABLED) == "true"
        is_kept |= not node.is_ready and not options.flags.switch("scale-down-unready-enabled", True)
        if is_kept or DRAINING_TAINT in taints or node.metadata.deletion_timestamp or not self._is_managed(node):
            return None
        if self.world.is_partial and not pods:
            return None  # every node runs some pod, so this one's weren't saved
        counted = cluster_autoscaler.counted(pods, options.rules, now)
        if not options.rules.allows(
            utilization_of(self.world, node, counted, options.rules).share, options.threshold(node).value
        ):
            return None
        movable = [
            (pod, budgets_of(self.world, pod, in_bulk=True)) for pod in counted if cluster_autoscaler.is_movable(pod)
        ]
        if any(blockers_of(self.world, pod, budgets, options.rules) for pod, budgets in movable):
            return None
        budgets = [
            each for pod, own in movable for each in own if pod.metadata.annotations.get(SAFE_TO_EVICT) != "true"
        ]
        return Removable(
            node.name, [pod for pod, _ in movable], budgets, UNNEEDED_TAINT in taints or self._is_logged(node)
        )

    def _is_logged(self, node: Node) -> bool:
        """As unneeded, which it does for a node whose mark it hasn't written yet."""
        lines = self.autoscaler.lines_about(node.name) if self.autoscaler else []
        return any(
            "unneeded" in line.message for line in lines[-2:] if self.world.now - line.time <= timedelta(minutes=5)
        )

    def _at_minimum(self, going: Sequence[Node]) -> dict[str, Rivalry]:
        """The autoscaler marks them all as unneeded, and looks at the minimum only as it removes each."""
        by_group = defaultdict(list)
        for node in (each for each in going if each.instance_id in self._groups):
            by_group[self._groups[node.instance_id].name].append(node)
        found: dict[str, Rivalry] = {}
        for nodes in by_group.values():
            places = self._places_above_minimum(self._groups[nodes[0].instance_id])
            if len(nodes) > places:
                names = sorted(node.name for node in nodes)
                found |= dict.fromkeys(names, Rivalry(names, places))
        return self._at_cluster_minimum(going) | found

    def _at_cluster_minimum(self, going: Sequence[Node]) -> dict[str, Rivalry]:
        """Each removal is taken off what --cores-total and --memory-total leave to spare."""
        places, flags = len(going), Options(self.autoscaler, None).flags
        for flag, (resource, unit) in CLUSTER_LIMITS.items():
            least = flags.text(flag).partition(":")[0]
            if least.isdecimal() and int(least):
                spare = sum(node.capacity_of(resource) for node in or_empty(self.world.nodes())) - int(least) * unit
                taken = accumulate(sorted(node.capacity_of(resource) for node in going))
                places = min(places, sum(total <= spare for total in taken))
        names = sorted(node.name for node in going)
        return dict.fromkeys(names, Rivalry(names, places)) if 0 < places < len(names) else {}
