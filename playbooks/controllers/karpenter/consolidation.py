"""What Karpenter would do with each node that it may consolidate: first the empty ones, then several, then one.

Upstream: controllers/disruption/{emptiness,multinodeconsolidation,singlenodeconsolidation,balanced}.go.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from playbooks.controllers.karpenter import pods as sets
from playbooks.controllers.karpenter.settings import Settings
from playbooks.controllers.karpenter.swaps import Swap, Wanted, swap
from playbooks.controllers.scale_down_loop import Removable, Rivalry, simulate
from playbooks.controllers.scheduler.fit import Host
from playbooks.controllers.scheduler.layout import Emptied, Layout, Moves, Obstacle, Stranded
from playbooks.controllers.scheduler.volumes import Storage
from playbooks.model import Node, Pod
from playbooks.model.karpenter import INSTANCE_TYPE, NodePool
from playbooks.model.placement import ZONE

UNINITIALIZED = Obstacle("uninitialized", "Karpenter counts on no node that isn't initialized")
SETTLING = Obstacle("settling", "that node's own consolidateAfter is still running")
NO_DEVICE_CLAIMS = "Karpenter places no pod that has resourceClaims, unless IGNORE_DRA_REQUESTS is false"
BALANCED_FROM = 0.5
MOST_MERGED = 5
# An emptied node's zone and name stay domains for a spread constraint, since a new node could come in them.
AFTERWARDS = Emptied.STAYS


@dataclass(frozen=True)
class Candidate:
    node: Node
    pools: Sequence[NodePool]  # that may make its replacement, its own first
    pods: Sequence[Pod]  # those that need another node
    daemons: Sequence[Pod]
    settings: Settings

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def unplaceable(self) -> Pod | None:
        return next(
            (pod for pod in self.pods if pod.spec.resource_claims and self.settings.refuses_device_claims), None
        )

    @property
    def wishes(self) -> list[Pod]:
        """Its pods as Karpenter first tries to place them."""
        is_honoured = not (self.settings.ignores_preferences and self.settings.is_from(1, 4))
        return [sets.with_preferences_required(pod) if is_honoured else pod for pod in self.pods]


@dataclass(frozen=True)
class Move:
    """Either its pods have destinations, or one is stranded, and then a swap may do."""

    destinations: dict[str, str] | Stranded
    swap: Swap = field(default_factory=Swap)
    left_over: Sequence[Pod] = ()  # the pods that would need a new node
    is_by_preference: bool = False  # they would all fit, but for what they only prefer
    partners: Sequence[str] = ()  # the nodes that the same new one would replace
    rivalry: Rivalry | None = None

    @property
    def is_possible(self) -> bool:
        return not isinstance(self.destinations, Stranded) or bool(self.swap.replacement)

    def only_room(self, obstacle: Obstacle) -> list[str]:
        """The nodes that would take the stranded pod, but for this."""
        obstacles = self.destinations.obstacles if isinstance(self.destinations, Stranded) else {}
        return sorted(name for name, found in obstacles.items() if list(found) == [obstacle])


def consolidate(layout: Layout, candidates: Sequence[Candidate], allowed: Mapping[str, int]) -> dict[str, Move]:
    """`layout` has the empty nodes closed. `allowed` is how many nodes each pool's budget lets go at once."""
    removable = [Removable(each.name, each.wishes, (), False) for each in candidates if not each.unplaceable]
    outcome = simulate(layout, removable, AFTERWARDS)
    rivals = outcome.rivalry.nodes if outcome.rivalry else ()
    moves = {}
    for each in candidates:
        is_deleted = each.name in outcome.unneeded
        move = Move(outcome.unneeded[each.name]) if is_deleted else alone(layout, each)
        moves[each.name] = replace(move, rivalry=outcome.rivalry) if each.name in rivals else move
    mergeable = [each for each in candidates if _may_merge(moves[each.name])]
    return moves | _merges(mergeable, moves, allowed, layout.storage)


def alone(layout: Layout, candidate: Candidate) -> Move:
    name, pods, settings = candidate.name, candidate.wishes, candidate.settings
    if candidate.unplaceable:
        return Move(Stranded(candidate.unplaceable, {}, NO_DEVICE_CLAIMS))
    found, is_by_preference = layout.empty([name], pods, AFTERWARDS), False
    if isinstance(found, Stranded) and pods != list(candidate.pods):
        plain = layout.empty([name], candidate.pods, AFTERWARDS)
        is_by_preference = isinstance(plain, Moves)
        if _is_hopeless(layout, found.pod, candidate.node):
            found, pods, is_by_preference = plain, list(candidate.pods), False
    if isinstance(found, Moves):
        return Move(found.destinations)
    if found.fault or Move(found).only_room(UNINITIALIZED):
        return Move(found)  # it would put the pod there, and then give the whole move up
    left_over = layout.left_over([name], pods, AFTERWARDS)
    cheaper = swap(Wanted([candidate.node], left_over, candidate.daemons), candidate.pools, settings, layout.storage)
    return Move(found, cheaper, left_over, is_by_preference)


def balanced_score(saved: float, pool_price: float, disruption: float, pool_disruption: float) -> float:
    """The share of the pool's cost that a move saves, over the share of its disruption that it causes."""
    return (saved / pool_price) / (disruption / pool_disruption) if pool_price > 0 else 0


def _is_hopeless(layout: Layout, pod: Pod, node: Node) -> bool:
    """Not even a new node, in the place of this one, would meet the pod's preferences."""
    host = Host.of(node)
    fresh = replace(host, name="a new node", labels={**host.labels, "kubernetes.io/hostname": "a new node"}, taints=())
    return bool(layout.without([pod]).obstacles_on_new(pod, fresh))


def _may_merge(move: Move) -> bool:
    """Pods that keep apart can't share one node."""
    specs = [pod.spec for pod in move.left_over]
    is_choosy = any(
        e.affinity.pod_anti_affinity.required or e.topology_spread_constraints or e.host_ports for e in specs
    )
    return bool(specs) and not move.is_possible and not is_choosy


def _merges(
    candidates: Sequence[Candidate], moves: Mapping[str, Move], allowed: Mapping[str, int], storage: Storage
) -> dict[str, Move]:
    """Nodes of one pool and family, as many at once as its budget allows, whose pods one cheaper node would hold."""
    alike: dict[tuple[str, ...], list[Candidate]] = {}
    for each in sorted(candidates, key=lambda each: (len(each.pods), each.name)):
        labels = each.node.metadata.labels
        zone = labels.get(ZONE, "") if any(pod.claim_names for pod in each.pods) else ""
        alike.setdefault((each.pools[0].name, labels.get(INSTANCE_TYPE, "").partition(".")[0], zone), []).append(each)
    merged: dict[str, Move] = {}
    for (pool, *_), nodes in alike.items():
        for count in range(min(len(nodes), allowed[pool], MOST_MERGED), 1, -1):
            first, names = nodes[0], [each.name for each in nodes[:count]]
            # They can't count on each other's room, so all of their pods go to the new node.
            pods = [pod for each in nodes[:count] for pod in each.pods]
            wanted = Wanted([each.node for each in nodes[:count]], pods, first.daemons)
            cheaper = swap(wanted, first.pools, first.settings, storage)
            if cheaper.replacement:
                merged |= {name: replace(moves[name], swap=cheaper, partners=names) for name in names}
                break
    return merged
