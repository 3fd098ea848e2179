"""A cluster's nodes with their pods, and the scheduler's verdict on putting one more pod on one of them."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import repeat
from typing import NamedTuple

from playbooks.controllers.scheduler import neighbours, volumes
from playbooks.controllers.scheduler.domains import Domains
from playbooks.controllers.scheduler.fit import (
    CORDON,
    Host,
    requests_of,
    shortages,
    spelled,
    unmet_selectors,
    untolerated,
)
from playbooks.controllers.scheduler.pod_index import PodIndex
from playbooks.controllers.scheduler.volumes import Storage
from playbooks.model import Pod
from playbooks.model.placement import NamespaceLabels


@dataclass(frozen=True)
class Obstacle:
    kind: str  # selector, taint, room, port, volume, affinity, anti-affinity, spread, or why its node is closed
    text: str
    taint_key: str = ""


MOST_EXAMINED = 50  # of each sort of node, to say why a pod fits nowhere
GOES_FIRST = Obstacle("going", "that node is removed first")


@dataclass(frozen=True)
class Stranded:
    """A pod that fits nowhere, and what each node has against it."""

    pod: Pod
    obstacles: Mapping[str, Sequence[Obstacle]]
    fault: str  # of its own, which a new node wouldn't mend either
    unexamined: int = 0  # in a large cluster, the nodes that are left out of `obstacles`


class Emptied(Enum):
    """What becomes of an emptied node in a simulation. One that stays still counts as a domain for spread."""

    STAYS = auto()
    IS_CORDONED = auto()
    IS_REMOVED = auto()


class Moves(NamedTuple):
    destinations: dict[str, str]  # by the pod's path
    layout: "Layout"  # with the pods there


@dataclass(frozen=True)
class Layout:
    hosts: Mapping[str, Host]  # each with the room that its pods leave
    pods: PodIndex  # without the finished
    domains: Domains
    storage: Storage
    namespace_labels: NamespaceLabels
    closed: Mapping[str, Obstacle] = field(default_factory=dict)  # nodes that take no pod, whatever it tolerates

    def obstacles(self, pod: Pod) -> Iterator[tuple[str, list[Obstacle]]]:
        """For each node, in the order of `hosts`. The pod itself must not be in the layout."""
        against = self._against(pod)
        return ((name, against(host)) for name, host in self.hosts.items())

    def obstacles_on_new(self, pod: Pod, host: Host) -> list[Obstacle]:
        """Of a node that doesn't exist yet, and that may bring a new domain."""
        hosts = {**self.hosts, host.name: host}
        return replace(self, hosts=hosts, domains=Domains(hosts))._against(pod)(host)

    def without(self, pods: Collection[Pod]) -> "Layout":
        return replace(self.resizing(pods, ()), pods=self.pods.without(pods))

    def resizing(self, before: Collection[Pod], after: Collection[Pod]) -> "Layout":
        """With the room that these pods would take in their new form, on the nodes where they are now."""
        hosts = dict(self.hosts)
        for pod, sign in (*zip(before, repeat(+1)), *zip(after, repeat(-1))):
            if (node := self.pods.node_of(pod)) in hosts:
                hosts[node] = _with_room(hosts[node], requests_of(pod.spec), sign)
        return replace(self, hosts=hosts)

    def may_take(self, pod: Pod, nodes: Iterable[str]) -> bool:
        """A quick look, by room and selector alone."""
        requests, selector = requests_of(pod.spec), pod.spec.node_selector.items()
        hosts = (self.hosts[name] for name in nodes if name in self.hosts and name not in self.closed)
        return any(_may_have_room(host, requests) and selector <= host.labels.items() for host in hosts)

    def empty(self, nodes: Collection[str], pods: Sequence[Pod], afterwards: Emptied) -> Moves | Stranded:
        """Finds a new node for each of these pods of those nodes, the largest pod first."""
        moves = Moves({}, self._closing(nodes, pods, afterwards))
        for pod, destination, layout in moves.layout._placing(pods):
            if destination is None:
                return layout._stranded(pod, nodes)
            moves = Moves(moves.destinations | {pod.path: destination}, layout)
        return moves

    def left_over(self, nodes: Collection[str], pods: Sequence[Pod], afterwards: Emptied) -> list[Pod]:
        """Those that find no node once all the others have."""
        placed = self._closing(nodes, pods, afterwards)._placing(pods)
        return [pod for pod, destination, _ in placed if destination is None]

    def reserving(self, pods: Sequence[Pod]) -> "Layout":
        """With the room taken that these pods, which have no node yet, would get."""
        hosts = dict(self.hosts)
        for pod in sorted(pods, key=_bulk):
            if host := replace(self, hosts=hosts)._destination(pod):
                hosts[host.name] = _with_room(host, requests_of(pod.spec), -1)
        return replace(self, hosts=hosts)

    def _closing(self, nodes: Collection[str], pods: Sequence[Pod], afterwards: Emptied) -> "Layout":
        hosts = dict(self.hosts)
        for name in hosts.keys() & nodes:
            if afterwards is Emptied.IS_REMOVED:
                del hosts[name]
            elif afterwards is Emptied.IS_CORDONED:
                hosts[name] = _cordoned(hosts[name])
        closed = {**self.closed, **dict.fromkeys(nodes, GOES_FIRST)}
        domains = self.domains if afterwards is Emptied.STAYS else self.domains.changing(nodes)
        return replace(self, hosts=hosts, pods=self.pods.without(pods), domains=domains, closed=closed)

    def _placing(self, pods: Sequence[Pod]) -> Iterator[tuple[Pod, str | None, "Layout"]]:
        """Each pod with its destination, and the layout once it is there."""
        hosts = dict(self.hosts)
        layout = replace(self, hosts=hosts, pods=self.pods.own_copy())
        for pod in sorted(pods, key=_bulk):
            if host := layout._destination(pod):
                hosts[host.name] = _with_room(host, requests_of(pod.spec), -1)
                layout.pods.move(pod, host.name)
            yield pod, host.name if host else None, layout

    def _destination(self, pod: Pod) -> Host | None:
        requests, selector, closed = requests_of(pod.spec), pod.spec.node_selector.items(), self.closed
        against, cpu, memory = self._against(pod), requests["cpu"] or -math.inf, requests["memory"] or -math.inf
        for host in self.hosts.values():
            # A quick look rules out most nodes of a packed cluster.
            may_fit = host.room.get("cpu", 0) >= cpu and host.room.get("memory", 0) >= memory
            if may_fit and host.name not in closed and selector <= host.labels.items() and not against(host):
                return host
        return None

    def _stranded(self, pod: Pod, emptied: Collection[str]) -> Stranded:
        """Some nodes of each sort are enough to tell why, and trying all for every node would take a square of time."""
        against, requests, seen = self._against(pod), requests_of(pod.spec), Counter[object]()
        obstacles = {}
        for name, host in (each for each in self.hosts.items() if each[0] not in emptied):
            seen[sort := (_may_have_room(host, requests), bool(host.taints), self.closed.get(name))] += 1
            if seen[sort] <= MOST_EXAMINED:
                obstacles[name] = against(host) or [self.closed[name]]
        fault = next((each.fault for each in self.storage.mounts(pod) if each.fault), "")
        return Stranded(pod, obstacles, fault, seen.total() - len(obstacles))

    def _against(self, pod: Pod) -> Callable[[Host], list[Obstacle]]:
        of_neighbours = neighbours.checks(pod, self.hosts, self.pods, self.domains, self.namespace_labels)
        requests, has_claims = requests_of(pod.spec), bool(pod.claim_names)

        def against(host: Host) -> list[Obstacle]:
            found = [Obstacle("selector", f"it needs {spelled(each)}") for each in unmet_selectors(pod.spec, host)]
            found += (Obstacle("taint", f"it doesn't tolerate {e}", e.key) for e in untolerated(pod.spec, host))
            found += (Obstacle("room", text) for text in shortages(requests, host).values())
            if has_claims:
                texts = volumes.obstacles(pod, host, lambda: self.pods.on(host.name), self.storage)
                found += (Obstacle("volume", text) for text in texts)
            return found + [Obstacle(*failed) for check in of_neighbours if (failed := check(host))]

        return against


def _may_have_room(host: Host, requests: Counter[str]) -> bool:
    room = host.room
    return max(0, room.get("cpu", 0)) >= requests["cpu"] and max(0, room.get("memory", 0)) >= requests["memory"]


def _bulk(pod: Pod) -> tuple[int, int, str]:
    requests = requests_of(pod.spec)
    return -requests["cpu"], -requests["memory"], pod.path


def _cordoned(host: Host) -> Host:
    """The taint matters to a spread constraint that honors taints."""
    return replace(host, taints=(*host.taints, CORDON))


def _with_room(host: Host, requests: Counter[str], sign: int) -> Host:
    room = dict(host.room)
    for name, milli in requests.items():
        room[name] = room.get(name, 0) + sign * milli
    return replace(host, room=room)
