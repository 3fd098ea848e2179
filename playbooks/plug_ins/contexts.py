"""Copies of what a plug-in may see, made before it runs, so that it never holds a World."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from playbooks.model import Node, Pod, Ref, Unread, World, kinds, or_empty
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.meta import Resource
from playbooks.model.report import Report
from playbooks.model.selector import EVERYTHING
from playbooks.plug_ins import offered
from playbooks.plug_ins.offered import Context
from playbooks.views.group.view import GroupView
from playbooks.views.workload.view import WorkloadView

_NOTHING: Mapping[str, str] = MappingProxyType({})
_WHOLE_MANIFEST = "kubectl.kubernetes.io/last-applied-configuration"  # with any secrets in its environment
# Spelled out, since these names are public.
_KINDS = {
    kinds.POD.name: "pod",
    kinds.NODE.name: "node",
    kinds.NODE_POOL.name: "nodepool",
    kinds.NODE_CLAIM.name: "nodeclaim",
    kinds.GROUP: "asg",
    kinds.INSTANCE: "instance",
}
RULE_KINDS = ("workload", *_KINDS.values())


def kind_of(target: Ref) -> str:
    """An HPA, its ScaledObject and its workload are one target, whichever of them was asked about."""
    return _KINDS.get(target.kind, "workload")


def for_rule(world: World, report: Report, node: Node | None = None) -> Context:
    """A scan passes the node that it has, since finding one by name goes through them all."""
    codes = tuple(each.code for each in report.findings)
    bare = replace(_bare(world, report.target, kind_of(report.target)), verdict=report.verdict, codes=codes)
    if bare.kind == "node":
        return replace(_marked(bare, node or world.node(bare.name)), pods=_pods([world.pods_on(bare.name)]))
    return _workload(world, bare, report.target) if bare.kind == "workload" else _FILLERS[bare.kind](world, bare)


def for_playbook(world: World, target: Ref, *, reads_pods: bool) -> Context:
    pods = _pods([world.pods_matching(target.namespace, EVERYTHING)]) if reads_pods else None
    return replace(_bare(world, target, target.kind), pods=pods)


def _bare(world: World, target: Ref, kind: str) -> Context:
    return Context(
        kind=kind,
        name=target.name,
        namespace=target.namespace,
        cluster=world.cluster,
        now=world.now,
        labels=_NOTHING,
        annotations=_NOTHING,
        tags=_NOTHING,
    )


def _workload(world: World, bare: Context, target: Ref) -> Context:
    workload_view = WorkloadView(world, target)
    workload = workload_view.chain.workload
    own = None if workload_view.pods is None else _pods([workload_view.own_pods])
    pods = () if workload is None else own
    return replace(
        _marked(bare, workload), name=workload_view.workload_ref.name, replicas=workload_view.replicas, pods=pods
    )


def _pod(world: World, bare: Context) -> Context:
    pod = world.pod(bare.namespace, bare.name)
    return replace(_marked(bare, pod), pods=_pods([[pod]]) if isinstance(pod, Pod) else None)


def _pool(world: World, bare: Context) -> Context:
    pool, nodes = next((each for each in or_empty(world.node_pools()) if each.name == bare.name), None), world.nodes()
    own = [node.name for node in or_empty(nodes) if node.metadata.labels.get(POOL_LABEL) == bare.name]
    return replace(_marked(bare, pool), pods=None if isinstance(nodes, Unread) else _pods(map(world.pods_on, own)))


def _claim(world: World, bare: Context) -> Context:
    claim = next((each for each in or_empty(world.node_claims()) if each.name == bare.name), None)
    node = claim.status.node_name if claim else ""
    return replace(_marked(bare, claim), pods=_pods([world.pods_on(node)] if node else []))


def _group(world: World, bare: Context) -> Context:
    view = GroupView.named(world, bare.name)
    return replace(bare, tags=_frozen(view.group.tags), replicas=view.group.desired_capacity, pods=_pods_in(view))


def _instance(world: World, bare: Context) -> Context:
    machine, group = world.account.instances([bare.name]).get(bare.name), world.account.group_name_of(bare.name)
    pods = _pods_in(GroupView.named(world, group), bare.name) if isinstance(group, str) else None
    return replace(bare, tags=_frozen(machine.tags) if machine else None, pods=pods)


def _pods_in(view: GroupView, only: str = "") -> tuple[offered.Pod, ...] | None:
    if view.cluster.why_nodes_are_unknown:
        return None
    return _pods(view.world.pods_on(node.name) for name, node in view.cluster.nodes.items() if only in ("", name))


def _marked(bare: Context, resource: Resource | Unread | None) -> Context:
    if isinstance(resource, Resource):
        return replace(bare, labels=_frozen(resource.metadata.labels), annotations=_annotations(resource))
    return replace(bare, labels=None, annotations=None) if resource else bare


def _pods(reads: Iterable[Sequence[Pod] | Unread]) -> tuple[offered.Pod, ...] | None:
    found: list[offered.Pod] = []
    for read in reads:
        if isinstance(read, Unread):
            return None
        found += map(_record, read)
    return tuple(found)


def _record(pod: Pod) -> offered.Pod:
    return offered.Pod(
        name=pod.name,
        namespace=pod.namespace,
        labels=_frozen(pod.metadata.labels),
        annotations=_annotations(pod),
        node=pod.spec.node_name,
        phase=pod.status.phase,
        is_ready=pod.is_ready,
        is_terminating=pod.is_terminating,
        created_at=pod.metadata.creation_timestamp,
    )


def _annotations(resource: Resource) -> Mapping[str, str]:
    return _frozen({key: value for key, value in resource.metadata.annotations.items() if key != _WHOLE_MANIFEST})


def _frozen(pairs: Mapping[str, str]) -> Mapping[str, str]:
    return MappingProxyType(dict(pairs)) if pairs else _NOTHING


_FILLERS: dict[str, Callable[[World, Context], Context]] = {
    "pod": _pod,
    "nodepool": _pool,
    "nodeclaim": _claim,
    "asg": _group,
    "instance": _instance,
}
