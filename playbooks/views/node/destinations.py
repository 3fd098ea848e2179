"""The whole cluster's nodes and pods, for asking where a pod would fit."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from playbooks.controllers.cluster_autoscaler import ScaleDownFlags, Utilization, utilization
from playbooks.controllers.scheduler.domains import Domains
from playbooks.controllers.scheduler.fit import Host
from playbooks.controllers.scheduler.layout import Emptied, Layout, Stranded
from playbooks.controllers.scheduler.pod_index import PodIndex
from playbooks.model import Node, Pod, Unread, World
from playbooks.model.placement import Taint
from playbooks.model.selector import EVERYTHING
from playbooks.model.unread import Gap
from playbooks.views.node.volumes import Volumes

NOT_READY = Taint("node.kubernetes.io/not-ready")


Destinations = dict[str, str] | Stranded | Unread  # a node for each pod's path, or why there is none


def layout_of(world: World) -> Layout | Unread:
    found = world.derived("layout", lambda: _read(world))
    if isinstance(found, Unread):
        return world.lacks(replace(found, lacks="whether the pods fit elsewhere"))
    return reading_through(world, found)


def reading_through(world: World, layout: Layout) -> Layout:
    """A layout is shared by the answers of a scan, and each answer must list its own failed reads."""
    return replace(layout, storage=Volumes(world), namespace_labels=world.namespace_labels)


def find_destinations(world: World, pods: Sequence[Pod], emptied: Collection[str], afterwards: Emptied) -> Destinations:
    if not pods:
        return {}
    layout = layout_of(world)
    if isinstance(layout, Unread):
        return layout
    moves = layout.empty(emptied, pods, afterwards)
    return moves if isinstance(moves, Stranded) else Volumes(world).gap(pods) or moves.destinations


def _read(world: World) -> Layout | Unread:
    if isinstance(nodes := world.nodes(), Unread):
        return nodes
    if isinstance(pods := world.pods_matching("", EVERYTHING), Unread):
        return pods
    placed = defaultdict(list)
    for pod in pods:
        if pod.spec.node_name and not pod.is_finished:
            placed[pod.spec.node_name].append(pod)
    if world.is_partial and (unsaved := placed.keys() - {node.name for node in nodes}):
        return Unread(f"node/{min(unsaved)}", "not in these files", Gap.NOT_SAVED)
    # The oldest first: those are the least likely to go themselves.
    by_age = sorted(nodes, key=lambda node: (node.metadata.creation_timestamp or world.now, node.name))
    placed_pods = PodIndex.of({node.name: placed[node.name] for node in by_age})
    hosts = {node.name: _kept_host(world, node, placed[node.name]) for node in by_age}
    return Layout(hosts, placed_pods, Domains(hosts), Volumes(world), world.namespace_labels)


def _kept_host(world: World, node: Node, pods: Sequence[Pod]) -> Host:
    return world.kept(("host", node.name), (node, pods), lambda: _host(node, pods))


def utilization_of(world: World, node: Node, pods: Sequence[Pod], rules: ScaleDownFlags) -> Utilization:
    return world.kept(("utilization", node.name), (node, pods, rules), lambda: utilization(node, pods, rules))


def _host(node: Node, pods: Sequence[Pod]) -> Host:
    host = Host.of(node, pods)
    return host if node.is_ready else replace(host, taints=(*host.taints, NOT_READY))
