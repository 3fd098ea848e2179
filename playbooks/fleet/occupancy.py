"""The whole cluster's nodes and pods, for asking where a pod would fit."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from playbooks.model.attachments import PersistentVolume
from playbooks.model.cluster import Node
from playbooks.model.placement import NodeTerms, Taint
from playbooks.model.pods import Pod
from playbooks.model.selector import EVERYTHING
from playbooks.model.unread import Gap, Unread
from playbooks.model.world import World
from playbooks.replay.domains import Domains
from playbooks.replay.fit import Host
from playbooks.replay.layout import Layout, Stranded
from playbooks.replay.residents import Residents

NOT_READY = Taint("node.kubernetes.io/not-ready")


def layout_of(world: World) -> Layout | Unread:
    found = world.derived("layout", lambda: _read(world))
    if isinstance(found, Unread):
        return world.lacks(replace(found, lacks="whether the pods fit elsewhere"))

    def volumes(pod: Pod) -> list[tuple[str, NodeTerms]]:
        bound = ((name, world.volume_of(pod.namespace, name)) for name in claims_of(pod))
        known = ((name, each.spec.node_affinity.required) for name, each in bound if isinstance(each, PersistentVolume))
        return [(name, terms) for name, terms in known if terms]

    return replace(found, volumes=volumes)


def rehoming(
    world: World, pods: Sequence[Pod], emptied: Collection[str], *, do_nodes_stay: bool
) -> dict[str, str] | Stranded | Unread:
    """Where the pods would go. A volume that can't be read may tie its pod to a zone."""
    if not pods:
        return {}
    layout = layout_of(world)
    if isinstance(layout, Unread):
        return layout
    found = layout.rehoming(pods, emptied, do_nodes_stay=do_nodes_stay)
    volumes = (world.volume_of(pod.namespace, name) for pod in pods for name in claims_of(pod))
    return found if isinstance(found, Stranded) else next((e for e in volumes if isinstance(e, Unread)), found)


def claims_of(pod: Pod) -> list[str]:
    return [each.persistent_volume_claim.claim_name for each in pod.spec.volumes if each.persistent_volume_claim]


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
    residents = Residents.of({node.name: placed[node.name] for node in by_age})
    hosts = {node.name: _host(node, placed[node.name]) for node in by_age}
    return Layout(hosts, residents, lambda _: (), Domains(hosts))


def _host(node: Node, pods: Sequence[Pod]) -> Host:
    host = Host.of(node, pods)
    return host if node.is_ready else replace(host, taints=(*host.taints, NOT_READY))
