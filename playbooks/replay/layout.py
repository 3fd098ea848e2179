"""A cluster's nodes with their pods, and the scheduler's verdict on putting one more pod on one of them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from playbooks.model.placement import NodeTerms
from playbooks.model.pods import Pod
from playbooks.replay import neighbours
from playbooks.replay.fit import (
    CORDON,
    Host,
    requests_of,
    shortages,
    spelled,
    unmet_selectors,
    unmet_terms,
    untolerated,
)

Volumes = Callable[[Pod], Sequence[tuple[str, NodeTerms]]]  # each bound volume's claim, and the nodes that reach it


@dataclass(frozen=True)
class Obstacle:
    kind: str  # selector, taint, room, port, volume, affinity, anti-affinity or spread
    text: str


@dataclass(frozen=True)
class Stranded:
    """A pod that fits nowhere, and what each node has against it."""

    pod: Pod
    obstacles: Mapping[str, Sequence[Obstacle]]


@dataclass(frozen=True)
class Layout:
    hosts: Mapping[str, Host]  # each with the room that its pods leave
    pods: Mapping[str, Sequence[Pod]]  # by node, without the finished
    volumes: Volumes

    def obstacles(self, pod: Pod) -> Iterator[tuple[str, list[Obstacle]]]:
        """For each node, in the order of `hosts`. The pod itself must not be in the layout."""
        of_neighbours, volumes = neighbours.checks(pod, self.hosts, self.pods), self.volumes(pod)
        for name, host in self.hosts.items():
            found = [Obstacle("selector", f"it needs {spelled(each)}") for each in unmet_selectors(pod.spec, host)]
            found += (Obstacle("taint", f"it doesn't tolerate {each}") for each in untolerated(pod.spec, host))
            found += (Obstacle("room", text) for text in shortages(pod.spec, host).values())
            found += (
                Obstacle("volume", f"its volume {claim} needs {spelled(each)}")
                for claim, terms in volumes
                for each in unmet_terms(terms, host)
            )
            yield name, [*found, *(Obstacle(*each) for check in of_neighbours if (each := check(host)))]

    def without(self, pods: Collection[Pod]) -> "Layout":
        hosts, placed = dict(self.hosts), dict(self.pods)
        for pod in pods:
            node = pod.spec.node_name
            staying = [each for each in placed.get(node, ()) if each.path != pod.path]
            if node in hosts and len(staying) < len(placed.get(node, ())):
                hosts[node], placed[node] = _with_room(hosts[node], requests_of(pod.spec), +1), staying
        return replace(self, hosts=hosts, pods=placed)

    def with_pod(self, pod: Pod, node: str) -> "Layout":
        hosts = {**self.hosts, node: _with_room(self.hosts[node], requests_of(pod.spec), -1)}
        return replace(self, hosts=hosts, pods={**self.pods, node: [*self.pods.get(node, ()), pod]})

    def rehoming(
        self, pods: Sequence[Pod], emptied: Collection[str], *, do_nodes_stay: bool
    ) -> dict[str, str] | Stranded:
        """A new node for each pod, the largest first. A node that stays, cordoned, still counts for spread."""
        layout = self.without(pods)
        if do_nodes_stay:
            cordoned = {name: _cordoned(layout.hosts[name]) for name in emptied if name in layout.hosts}
            layout = replace(layout, hosts={**layout.hosts, **cordoned})
        else:
            hosts = {name: host for name, host in layout.hosts.items() if name not in emptied}
            layout = replace(layout, hosts=hosts, pods={name: layout.pods.get(name, ()) for name in hosts})
        homes = {}
        for pod in sorted(pods, key=_bulk):
            refused = {}
            for name, obstacles in layout.obstacles(pod):
                if name in emptied:
                    continue
                if not obstacles:
                    homes[pod.path], layout = name, layout.with_pod(pod, name)
                    break
                refused[name] = obstacles
            else:
                return Stranded(pod, refused)
        return homes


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
