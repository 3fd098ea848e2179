"""Finds the order of changes. Each step is the smallest set of levers that frees a node, the most valuable first."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from playbooks.controllers.scheduler.fit import requests_of
from playbooks.model.pods import Pod
from playbooks.savings.simulation import Lever, Site, State

# Nodes compete for room, so the best step now may spoil two better ones. With this few, each is tried as the next.
LOOK_AHEAD_AMONG = 8
LOOK_AHEAD_NODES = 100  # each try goes over them all
MOST_TRIALS = 24  # to find which of many levers are needed together


@dataclass(frozen=True)
class Pull:
    levers: Sequence[Lever]
    freed: Sequence[Site]
    state: State  # afterwards
    share: float  # of the time

    @property
    def worth(self) -> float:
        return self.share * sum(each.worth for each in self.freed)


class Search:
    def __init__(self, start: State, levers: Sequence[Lever]) -> None:
        self._levers, self._allowed = levers, set(levers)
        self._bears_on: dict[Lever, set[str]] = defaultdict(set)
        self._easing = {pod.path: lever for lever in levers for pod in lever.shrinks}
        self._easing |= {pod.path: lever for lever in levers for pod in lever.removes}
        self._lowering: dict[str, list[Lever]] = defaultdict(list)
        for key, lowering in ((key, each) for each in levers for key in each.spares):
            self._lowering[key].append(lowering)
        for name, site in start.sites.items():
            lifting = (lever for each in site.keepers for lever in (each.lever, each.wider))
            lower = (lever for key in site.takes for lever in self._lowering[key])
            for lever in filter(None, (*lifting, site.waiver, *lower)):
                self._bears_on[lever].add(name)

    def steps(self, state: State) -> list[Pull]:
        if len(state.sites) > LOOK_AHEAD_NODES:
            return list(self._greedily(state))
        found: list[Pull] = []
        while 1 < len(options := self._options(state, LOOK_AHEAD_AMONG + 1)) <= LOOK_AHEAD_AMONG:
            found.append(max(options, key=lambda e: (round(_total([e, *self._greedily(e.state)]), 6), e.worth)))
            state = found[-1].state
        return [*found, *self._greedily(state)]

    def pull(self, state: State, levers: Sequence[Lever], among: Collection[str] | None = None) -> Pull:
        eased = {name for lever in levers for name in state.nodes_eased_by(lever)}
        after = state.pulling(levers)
        if among is None:
            roomier = (name for name, pod in state.stranded.items() if eased and after.layout.may_take(pod, eased))
            among = eased.union(roomier, *(self._bears_on[lever] for lever in levers))
        after, freed = after.settled(among)
        return Pull(levers, freed, after, min(each.share for each in levers))

    def _options(self, state: State, most: int) -> list[Pull]:
        found: dict[frozenset[Lever], Pull] = {}
        for levers in self._wanted(state, state.sites):
            if len(found) < most and (pull := self._smallest(state, levers)).freed:
                found[frozenset(pull.levers)] = pull
        return list(found.values())

    def _greedily(self, state: State) -> Iterator[Pull]:
        while True:
            for pull in self._node_by_node(state):
                yield pull
                state = pull.state
            # A change may free a node that it has no pod on, by making room elsewhere.
            rest = [each for each in self._levers if each not in state.applied]
            if (
                not any(each.removes or each.shrinks for each in rest)
                or not (last := self._smallest(state, rest)).freed
            ):
                return
            yield last
            state = last.state

    def _node_by_node(self, state: State) -> Iterator[Pull]:
        """A node's figure is worked out anew only when it comes to the top, since most steps change few others."""
        queue = []
        for name, site in state.sites.items():
            if levers := self._needed(state, site):
                reach = min(len(self._bears_on[each]) or 1 for each in levers)
                queue.append((-site.worth * reach / len(levers), name, False))
        heapq.heapify(queue)
        tried: dict[frozenset[Lever], Pull] = {}
        while queue:
            _, name, is_measured = heapq.heappop(queue)
            if name not in state.sites or not (levers := self._needed(state, state.sites[name])):
                continue
            if (key := frozenset(levers)) not in tried:
                tried[key] = self._smallest(state, levers)
            if not (pull := tried[key]).freed:
                continue
            if queue and pull.worth < -queue[0][0] and not is_measured:
                heapq.heappush(queue, (-pull.worth, name, True))
                continue
            yield pull
            state, tried = pull.state, {}
            heapq.heappush(queue, (-pull.worth, name, False))  # it may have been another node that went

    def _wanted(self, state: State, names: Iterable[str]) -> Iterator[list[Lever]]:
        seen = set()
        for levers in (self._needed(state, state.sites[name]) for name in names):
            if levers and frozenset(levers) not in seen:
                seen.add(frozenset(levers))
                yield levers

    def _needed(self, state: State, site: Site) -> list[Lever]:
        """What would leave only room elsewhere in this node's way. Nothing, if no levers can."""
        pods, needed = state.pods_on(site.node.name), list[Lever | None]()
        for keeper in state.kept_by(site, pods):
            is_allowed = keeper.lever in self._allowed or not keeper.pods
            needed += [keeper.lever] if is_allowed else [self._easing.get(path) for path in keeper.pods]
        for key in state.lacks_room_above(site):
            needed.append(next((each for each in self._lowering[key] if each not in state.applied), None))
        needed += self._lightening(state, site, pods)
        levers = [each for each in dict.fromkeys(needed) if each in self._allowed and each not in state.applied]
        if not needed and (stranded := state.stranded.get(site.node.name)):
            return [lever] if (lever := self._easing.get(stranded.path)) and lever not in state.applied else []
        return [each for each in levers if each] if len(levers) == len(set(needed)) else []

    def _lightening(self, state: State, site: Site, pods: Sequence[Pod]) -> list[Lever | None]:
        if site.is_light(pods, state.applied):
            return []
        if site.waiver and site.waiver in self._allowed and site.is_light(pods, [site.waiver]):
            return [site.waiver]
        largest_first = sorted(pods, key=lambda pod: -requests_of(pod.spec)["cpu"])
        easing = dict.fromkeys(self._easing.get(pod.path) for pod in largest_first)
        levers = [each for each in easing if each and each not in state.applied]

        def is_enough(count: int) -> bool:
            gone = {pod.path for each in levers[:count] for pod in each.removes}
            smaller = {pod.path: pod for each in levers[:count] for pod in each.shrinks}
            return site.is_light([smaller.get(e.path, e) for e in pods if e.path not in gone], state.applied)

        if not is_enough(len(levers)):
            return [None]
        return [*levers[: bisect_left(range(len(levers)), True, key=is_enough)]]

    def _smallest(self, state: State, levers: Sequence[Lever]) -> Pull:
        """Leaves out halves, then quarters and so on, for as long as the rest still frees something."""
        best, size, trials = self.pull(state, levers), len(levers) // 2, MOST_TRIALS
        first, among = best, [each.node.name for each in best.freed]
        while size and best.freed and trials > 0:
            for part in [best.levers[at : at + size] for at in range(0, len(best.levers), size)]:
                rest = [each for each in best.levers if each not in part]
                if rest and (trials := trials - 1) >= 0 and (smaller := self.pull(state, rest, among)).freed:
                    best = smaller
            size = min(size, len(best.levers)) // 2
        return best if best is first else self.pull(state, best.levers)


def _total(pulls: Iterable[Pull]) -> float:
    return sum(each.worth for each in pulls)
