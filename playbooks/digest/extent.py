"""What a target of any kind consists of: its objects, pods and nodes."""

from collections.abc import Mapping
from dataclasses import dataclass

from playbooks.model import Group, Node, Pod, Ref, World, cached_property, kinds, or_empty
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.meta import Resource
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView

_SCALED = {kind.name for kind in (kinds.HPA, kinds.SCALED_OBJECT, *kinds.WORKLOAD_KINDS)}


@dataclass(frozen=True)
class Marked:
    """An object with what its owners wrote on it. A group's tags serve as both."""

    ref: Ref
    labels: Mapping[str, str]
    annotations: Mapping[str, str]


class Extent:
    """For a target that this World has just explained, so that little has to be read again."""

    def __init__(self, world: World, target: Ref) -> None:
        self.world, self.target = world, target

    @cached_property
    def workload_view(self) -> WorkloadView | None:
        target = self.target
        is_custom = target.kind not in kinds.KINDS and bool(target.namespace)
        hpas = or_empty(self.world.hpas(target.namespace)) if is_custom else ()
        is_scaled = target.kind in _SCALED or any(hpa.targets(target.kind, target.name) for hpa in hpas)
        return WorkloadView(self.world, target) if is_scaled else None

    @property
    def anchor(self) -> Ref:
        """The name under which a scan reports it, however it was asked for."""
        if self.workload_view:
            scaler = self.workload_view.hpa or self.workload_view.scaled_object
            return self.world.ref(scaler) if scaler else self.target
        return self.nodes[0].ref if self.target.kind == kinds.NODE_CLAIM.name and self.nodes else self.target

    @cached_property
    def group(self) -> GroupView | None:
        kind, name = self.target.kind, self.target.name
        if kind == kinds.NODE.name:
            return self.nodes[0].group if self.nodes else None
        if kind not in (kinds.GROUP, kinds.INSTANCE):
            return None
        found = name if kind == kinds.GROUP else self.world.account.group_name_of(name)
        group = self.world.account.group(found) if isinstance(found, str) else None
        return GroupView(self.world, group) if isinstance(group, Group) else None

    @cached_property
    def nodes(self) -> list[NodeView]:
        world, kind, name = self.world, self.target.kind, self.target.name
        if kind in (kinds.GROUP, kinds.INSTANCE) and self.group:
            members = sorted(self.group.cluster.nodes.items())
            return [NodeView(world, node, self.group) for id_, node in members if kind == kinds.GROUP or id_ == name]
        if kind == kinds.NODE_POOL.name:
            return [NodeView(world, n) for n in or_empty(world.nodes()) if n.metadata.labels.get(POOL_LABEL) == name]
        if kind == kinds.NODE_CLAIM.name:
            names = {claim.status.node_name for claim in or_empty(world.node_claims()) if claim.name == name}
        else:
            names = {name} if kind == kinds.NODE.name else {pod.spec.node_name for pod in self.pods}
        found = map(world.node, sorted(filter(None, names)))
        return [NodeView(world, node) for node in found if isinstance(node, Node)]

    @cached_property
    def pods(self) -> list[Pod]:
        if self.workload_view:
            return [pod for pod in self.workload_view.pods or () if not pod.is_finished]
        if self.target.kind == kinds.POD.name:
            pod = self.world.pod(self.target.namespace, self.target.name)
            return [pod] if isinstance(pod, Pod) else []
        is_known = self.target.kind in (*kinds.KINDS, kinds.GROUP, kinds.INSTANCE)
        return [pod for view in self.nodes for pod in view.work] if is_known else []

    @property
    def size(self) -> int | None:
        if self.workload_view:
            return self.workload_view.replicas
        if self.target.kind == kinds.GROUP and self.group:
            return len(self.group.group.instances)
        return len(self.nodes) if self.target.kind == kinds.NODE_POOL.name else None

    @cached_property
    def objects(self) -> list[Marked]:
        """The target, and those whose labels, marks and mutes cover it."""
        resources: list[object] = []
        if self.workload_view:
            resources = [self.workload_view.hpa, self.workload_view.scaled_object, self.workload_view.workload]
        elif self.target.kind in (kinds.NODE.name, kinds.NODE_CLAIM.name, kinds.NODE_POOL.name) and self.nodes:
            view = self.nodes[0]
            resources = [view.node] * (self.target.kind != kinds.NODE_POOL.name) + [
                view.is_karpenters and view.karpenter.pool
            ]
        marked = [marked_object(self.world, each) for each in resources if isinstance(each, Resource)]
        tags = self.group.group.tags if self.group else {}
        return [*marked, Marked(self.group.ref, tags, tags)] if self.group else marked

    @property
    def labels(self) -> dict[str, str]:
        """Of all its objects together, the nearest winning."""
        return {key: value for each in reversed(self.objects) for key, value in each.labels.items()}


def marked_object(world: World, resource: Resource) -> Marked:
    return Marked(world.ref(resource), resource.metadata.labels, resource.metadata.annotations)
