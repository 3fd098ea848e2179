"""A cluster's nodes with their pods, and the scheduler's verdict on putting one more pod on one of them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from playbooks.controllers.scheduler import neighbours
from playbooks.controllers.scheduler.domains import Domains
from playbooks.controllers.scheduler.fit import (
    CORDON,
    Host,
    requests_of,
    shortages,
    spelled,
    unmet_selectors,
    unmet_terms,
    untolerated,
)
from playbooks.controllers.scheduler.pod_index import PodIndex
from playbooks.model import Pod
from playbooks.model.placement import NodeTerms


@dataclass(frozen=True)
class Mount:
    claim: str
    reach: NodeTerms | None = None  # the nodes that can attach its volume, if not all
    fault: str = ""  # why the scheduler refuses the pod on every node


@dataclass(frozen=True)
class Obstacle:
    kind: str  # selector, taint, room, port, volume, affinity, anti-affinity or spread
    text: str
    taint_key: str = ""


@dataclass(frozen=True)
class Stranded:
    """A pod that fits nowhere, and what each node has against it."""

    pod: Pod
    obstacles: Mapping[str, Sequence[Obstacle]]
    fault: str  # of its own, which a new node wouldn't mend either


@dataclass(frozen=True)
class Layout:
    hosts: Mapping[str, Host]  # each with the room that its pods leave
    pods: PodIndex  # without the finished
    mounts: Callable[[Pod], Sequence[Mount]]
    domains: Domains

    def obstacles(self, pod: Pod) -> Iterator[tuple[str, list[Obstacle]]]:
        """For each node, in the order of `hosts`. The pod itself must not be in the layout."""
        against = self._against(pod)
        return ((name, list(against(host))) for name, host in self.hosts.items())

    def without(self, pods: Collection[Pod]) -> "Layout":
        hosts, leaving = dict(self.hosts), {pod.path: pod for pod in pods}
        for node in {pod.spec.node_name for pod in pods} & hosts.keys():
            for pod in (each for each in self.pods.on(node) if each.path in leaving):
                hosts[node] = _with_room(hosts[node], requests_of(pod.spec), +1)
        return replace(self, hosts=hosts, pods=self.pods.without(pods))

    def find_destinations(
        self, pods: Sequence[Pod], emptied: Collection[str], *, do_nodes_stay: bool
    ) -> dict[str, str] | Stranded:
        """A new node for each pod, the largest first. A node that stays, cordoned, still counts for spread."""
        layout, destinations = self.without(pods), {}
        hosts = dict(layout.hosts)
        for name in filter(hosts.__contains__, set(emptied)):
            if do_nodes_stay:
                hosts[name] = _cordoned(hosts[name])
            else:
                del hosts[name]
        layout = replace(layout, hosts=hosts, domains=self.domains.changing(emptied))
        for pod in sorted(pods, key=_bulk):
            against, requests = layout._against(pod), requests_of(pod.spec)
            roomy = (host for host in hosts.values() if _may_have_room(host, requests) and host.name not in emptied)
            refusals: dict[str, list[Obstacle]] = {}
            destination = next(
                (host for host in roomy if not refusals.setdefault(host.name, list(against(host)))), None
            )
            if destination is None:
                others = (host for host in hosts.values() if host.name not in emptied)
                obstacles = {host.name: refusals.get(host.name) or list(against(host)) for host in others}
                return Stranded(pod, obstacles, next((each.fault for each in self.mounts(pod) if each.fault), ""))
            destinations[pod.path], hosts[destination.name] = destination.name, _with_room(destination, requests, -1)
            layout = replace(layout, pods=layout.pods.with_pod(pod, destination.name))
        return destinations

    def _against(self, pod: Pod) -> Callable[[Host], Iterator[Obstacle]]:
        of_neighbours, mounts = neighbours.checks(pod, self.hosts, self.pods, self.domains), self.mounts(pod)
        requests = requests_of(pod.spec)

        def against(host: Host) -> Iterator[Obstacle]:
            for unmet in unmet_selectors(pod.spec, host):
                yield Obstacle("selector", f"it needs {spelled(unmet)}")
            for taint in untolerated(pod.spec, host):
                yield Obstacle("taint", f"it doesn't tolerate {taint}", taint.key)
            for text in shortages(requests, host).values():
                yield Obstacle("room", text)
            yield from _against_mounts(mounts, host)
            for check in of_neighbours:
                if found := check(host):
                    yield Obstacle(*found)

        return against


def _against_mounts(mounts: Sequence[Mount], host: Host) -> Iterator[Obstacle]:
    for mount in mounts:
        if mount.fault:
            yield Obstacle("volume", mount.fault)
        for unmet in unmet_terms(mount.reach, host) if mount.reach else ():
            yield Obstacle("volume", f"its volume {mount.claim} needs {spelled(unmet)}")


def _may_have_room(host: Host, requests: Counter[str]) -> bool:
    """A quick look, which rules out most nodes of a packed cluster."""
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
