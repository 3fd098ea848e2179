"""The whole cluster's nodes and pods, for asking where a pod would fit."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from playbooks.controllers.scheduler.domains import Domains
from playbooks.controllers.scheduler.fit import Host
from playbooks.controllers.scheduler.layout import Layout, Mount, Stranded
from playbooks.controllers.scheduler.pod_index import PodIndex
from playbooks.model import Node, Pod, Unread, World
from playbooks.model.placement import Taint
from playbooks.model.selector import EVERYTHING
from playbooks.model.unread import Gap

NOT_READY = Taint("node.kubernetes.io/not-ready")


def layout_of(world: World) -> Layout | Unread:
    found = world.derived("layout", lambda: _read(world))
    if isinstance(found, Unread):
        return world.lacks(replace(found, lacks="whether the pods fit elsewhere"))
    return replace(found, mounts=lambda pod: [each for each in _mounts(world, pod) if isinstance(each, Mount)])


def find_destinations(
    world: World, pods: Sequence[Pod], emptied: Collection[str], *, do_nodes_stay: bool
) -> dict[str, str] | Stranded | Unread:
    """Where the pods would go. A volume that can't be read may tie its pod to a zone."""
    if not pods:
        return {}
    layout = layout_of(world)
    if isinstance(layout, Unread):
        return layout
    found = layout.find_destinations(pods, emptied, do_nodes_stay=do_nodes_stay)
    unread = (each for pod in pods for each in _mounts(world, pod) if isinstance(each, Unread))
    return found if isinstance(found, Stranded) else next(unread, found)


def _mounts(world: World, pod: Pod) -> list[Mount | Unread]:
    claims = (each.persistent_volume_claim for each in pod.spec.volumes)
    return [_mount(world, pod.namespace, claim.claim_name) for claim in claims if claim]


def _mount(world: World, namespace: str, name: str) -> Mount | Unread:
    claim = world.volume_claim(namespace, name)
    if claim is None or isinstance(claim, Unread):
        return claim or Mount(name, fault=f"its volume claim {name} doesn't exist")
    if claim.status.phase == "Lost":
        return Mount(name, fault=f"its volume claim {name} has lost its volume")
    if claim.metadata.deletion_timestamp:
        return Mount(name, fault=f"its volume claim {name} is being deleted")
    if not claim.spec.volume_name:
        return Mount(name)
    volume = world.volume(claim.spec.volume_name)
    if volume is None:  # it may be newer than a scan's list of volumes
        reason = "not found, though its claim isn't Lost"
        source = f"persistentvolume/{claim.spec.volume_name}"
        return world.lacks(Unread(source, reason, Gap.UNREACHABLE, "which zones the volumes are in"))
    return volume if isinstance(volume, Unread) else Mount(name, volume.spec.node_affinity.required)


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
    hosts = {node.name: _host(node, placed[node.name]) for node in by_age}
    return Layout(hosts, placed_pods, lambda _: (), Domains(hosts))


def _host(node: Node, pods: Sequence[Pod]) -> Host:
    host = Host.of(node, pods)
    return host if node.is_ready else replace(host, taints=(*host.taints, NOT_READY))
