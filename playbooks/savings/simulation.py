"""The autoscalers' loops, repeated with budgets recovered, on a cluster in which some changes have been made."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from playbooks.controllers import cluster_autoscaler
from playbooks.controllers.cluster_autoscaler import ScaleDownFlags, is_movable
from playbooks.controllers.karpenter.consolidation import AFTERWARDS, Candidate
from playbooks.controllers.karpenter.pods import is_reschedulable, leave_empty
from playbooks.controllers.scheduler.layout import Layout, Stranded
from playbooks.model.cluster import Node
from playbooks.model.fix import Fix
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.unread import Unread
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD


@dataclass(eq=False)
class Lever:
    """A change to one workload, budget, pool, node or group."""

    subject: Ref
    codes: list[str]
    summary: str
    fixes: Sequence[Fix] = ()  # none, where no fix does exactly this
    targets: Collection[Ref] = ()  # of the other fixes that would do as well
    removes: Sequence[Pod] = ()
    shrinks: Sequence[Pod] = ()  # in their smaller form
    spares: Mapping[str, int] = field(default_factory=dict)  # what it adds to the room above a minimum
    share: float = 1  # of the time in which it has that effect
    is_advised: bool = True  # a minimum that is judged ordinary isn't, nor an eviction that does harm

    @property
    def is_exact(self) -> bool:
        return bool(self.fixes) and self.is_advised


@dataclass(frozen=True)
class Keeper:
    """One thing that keeps a node, and the lever that lifts it."""

    lever: Lever
    pods: Collection[str] = ()  # it also ends once these pods are gone; none, if it is about the node
    while_empty: bool | None = None  # of a pool's setting that keeps only empty nodes, or only the others
    wider: Lever | None = None  # another lever that includes this one
    budget: str = ""  # one that closes only once it has lost this many pods
    closing_loss: int = 0


@dataclass(frozen=True)
class Site:
    """A node that an autoscaler might remove."""

    node: Node
    worth: float
    keepers: Sequence[Keeper]
    takes: Mapping[str, int]  # of the room above each minimum
    rules: ScaleDownFlags | None = None  # None under Karpenter, which has no threshold
    threshold: float = 1
    waiver: Lever | None = None  # a setting that takes overhead out of the utilization
    wishes: Mapping[str, Pod] = field(default_factory=dict)  # its pods as Karpenter places them
    candidate: Candidate | None = None  # under Karpenter
    may_be_swapped: bool = False
    unsaved: Sequence[Unread] = ()  # what might keep it too, and wasn't there to be read
    full_below: Mapping[str, float] = field(default_factory=dict)  # with less room than this, it is surely too busy

    def is_empty(self, pods: Sequence[Pod]) -> bool:
        return self.candidate is not None and leave_empty([*filter(is_reschedulable, pods)], self.candidate.settings)

    def is_light(self, pods: Sequence[Pod], applied: Collection[Lever]) -> bool:
        if self.rules is None:
            return True
        figure = cluster_autoscaler.utilization(self.node, pods, self.rules)
        return self.rules.allows(figure.share, self.threshold) or (
            self.waiver in applied and figure.own_share <= DEFAULT_THRESHOLD
        )


@dataclass(frozen=True)
class State:
    sites: Mapping[str, Site]  # those that are still there
    layout: Layout
    spare: Mapping[str, int]
    budgets: Mapping[str, Sequence[str]]  # of each pod that a lever may remove
    lost: Mapping[str, int] = field(default_factory=dict)  # the pods removed, by budget
    applied: frozenset[Lever] = frozenset()
    smaller: Mapping[str, Pod] = field(default_factory=dict)
    stranded: Mapping[str, Pod] = field(default_factory=dict)  # by node, the pod that found no room

    def pods_on(self, node: str) -> list[Pod]:
        return [self.smaller.get(pod.path, pod) for pod in self.layout.pods.on(node) if not pod.is_terminating]

    def kept_by(self, site: Site, pods: Sequence[Pod]) -> list[Keeper]:
        paths = {pod.path for pod in pods}

        def holds(keeper: Keeper) -> bool:
            if keeper.lever in self.applied or keeper.wider in self.applied:
                return False
            if keeper.while_empty is not None:
                return keeper.while_empty == site.is_empty(pods)
            if self.lost.get(keeper.budget, 0) < keeper.closing_loss:
                return False
            return not keeper.pods or not paths.isdisjoint(keeper.pods)

        return [*filter(holds, site.keepers)]

    def lacks_room_above(self, site: Site) -> list[str]:
        return [key for key, amount in site.takes.items() if self.spare[key] < amount]

    def nodes_eased_by(self, lever: Lever) -> set[str]:
        return set(filter(None, map(self.layout.pods.node_of, (*lever.removes, *lever.shrinks))))

    def pulling(self, levers: Iterable[Lever]) -> "State":
        new = [each for each in levers if each not in self.applied]
        gone = {pod.path: pod for each in new for pod in each.removes if self.layout.pods.node_of(pod)}
        layout = (
            self.layout.without([self.smaller.get(path, pod) for path, pod in gone.items()]) if gone else self.layout
        )
        smaller = {pod.path: pod for each in new for pod in each.shrinks if layout.pods.node_of(pod)}
        if smaller:
            nodes = set(filter(None, map(layout.pods.node_of, smaller.values())))
            before = [pod for node in nodes for pod in layout.pods.on(node) if pod.path in smaller]
            layout = layout.resizing(before, smaller.values())
        spare = {key: left + sum(each.spares.get(key, 0) for each in new) for key, left in self.spare.items()}
        lost = Counter(self.lost)
        lost.update(budget for path in gone for budget in self.budgets.get(path, ()))
        applied, smaller = self.applied | {*new}, {**self.smaller, **smaller}
        return replace(self, layout=layout, spare=spare, lost=lost, applied=applied, smaller=smaller)

    def settled(self, among: Iterable[str]) -> tuple["State", list[Site]]:
        """A removal never makes room for another, so one turn for each node is enough. The emptiest go first."""
        state, gone = self, []
        sites = [self.sites[name] for name in among if name in self.sites and not self._is_surely_busy(name)]
        for site in sorted(sites, key=lambda each: (-self._free_share(each), -each.worth, each.node.name)):
            state = state._tried(site)
            gone += [] if site.node.name in state.sites else [site]
        return state, gone

    def _is_surely_busy(self, node: str) -> bool:
        room = self.layout.hosts[node].room
        return any(room.get(name, 0) < least for name, least in self.sites[node].full_below.items())

    def _free_share(self, site: Site) -> float:
        room, size = self.layout.hosts[site.node.name].room, site.node.status.allocatable
        return min(
            (room.get(e, 0) / size[e].milli for e in ("cpu", "memory") if e in size and size[e].milli), default=0
        )

    def _surely_stranded(self, node: str, moving: Sequence[Pod]) -> Pod | None:
        """A quick look at the choosy pods, and at the one that failed last time, spares placing all the others."""
        last = self.stranded.get(node)
        for pod in (each for each in moving if each.spec.node_selector or (last and each.path == last.path)):
            if not self.layout.may_take(pod, (each for each in self.layout.hosts if each != node)):
                return pod
        return None

    def _tried(self, site: Site) -> "State":
        name = site.node.name
        if self.lacks_room_above(site) or self.kept_by(site, pods := self.pods_on(name)):
            return self
        if not site.is_light(pods, self.applied):
            return self
        moving = [site.wishes.get(e.path, e) if e.path not in self.smaller else e for e in pods if is_movable(e)]
        if stranded := self._surely_stranded(name, moving):
            return replace(self, stranded={**self.stranded, name: stranded})
        moves = self.layout.empty([name], moving, site.rules.emptied_node if site.rules else AFTERWARDS)
        if isinstance(moves, Stranded):
            return replace(self, stranded={**self.stranded, name: moves.pod})
        spare = {key: left - site.takes.get(key, 0) for key, left in self.spare.items()}
        sites = {other: each for other, each in self.sites.items() if other != name}
        return replace(self, sites=sites, layout=moves.layout, spare=spare)
