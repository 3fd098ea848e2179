"""Lets an autoscaler evict a pod."""

from collections.abc import Mapping, Sequence

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SAFE_VOLUMES
from playbooks.controllers.eviction import refusing_budgets
from playbooks.fixes import (
    AnyTarget,
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    may,
    removal,
)
from playbooks.fixes.patches import metadata_patch
from playbooks.fixes.safety.zones import rebalancing_risk
from playbooks.model import Node, Pod, Unread, kinds, or_empty
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.model.world import World
from playbooks.views.node.view import NodeView

RECHECK = "The autoscaler looks again within 5 minutes"


KIND = FixKind(
    name="pod.allow-eviction",
    does="It annotates today's pods of one workload on one node as safe to evict, or only their volumes as safe "
    "to lose. Under Karpenter it removes their `do-not-disrupt` annotation.",
    never="It never starts a drain that a disruption budget would refuse.",
    undoable=Undoable.NO,
    removes=removal.one_node,
    needs=may("patch", kinds.POD),
)


class AllowEviction(StoredEdit, frozen=True, tag="allow-eviction"):
    volumes: tuple[str, ...] = ()  # only these are declared safe to lose, if any are named
    is_karpenters: bool = False
    peers: tuple[str, ...] = ()  # further pods of the same workload on the same node


@builds(AllowEviction, on=AnyTarget)
def allow_eviction(asked: AnyTarget, edit: AllowEviction) -> Draft:
    world, target = asked
    pods = [_evictable(world, target.namespace, name, edit) for name in (target.name, *edit.peers)]
    first, risk = pods[0], loss_by(edit.volumes, is_karpenters=edit.is_karpenters)
    if first.spec.node_name and isinstance(node := world.node(first.spec.node_name), Node):
        risk += rebalancing_risk(NodeView(world, node).group)
    lasting = "Their successors will hold a node again." if first.metadata.controller else "Nothing recreates this pod."
    who = "Karpenter looks again within a minute" if edit.is_karpenters else RECHECK
    effect = Effect(f"{who}, and may then evict. This covers today's pods only. {lasting}")
    values = (marks(pod.metadata.annotations, edit.volumes, is_karpenters=edit.is_karpenters) for pod in pods)
    patches = tuple(metadata_patch(world, pod, "annotations", own) for pod, own in zip(pods, values, strict=True))
    more = f" and {len(edit.peers)} more" * bool(edit.peers)
    return Draft(KIND, f"Let {first.name}{more} be evicted", effect, risk, patches)


def marks(present: Mapping[str, str], volumes: Sequence[str], *, is_karpenters: bool) -> dict[str, str | None]:
    """The annotations that allow an eviction. None removes one."""
    if is_karpenters:
        return {DO_NOT_DISRUPT: None}
    safe = dict.fromkeys(filter(None, [*map(str.strip, present.get(SAFE_VOLUMES, "").split(",")), *volumes]))
    return {SAFE_VOLUMES: ",".join(safe)} if volumes else {SAFE_TO_EVICT: "true"}


def loss_by(volumes: Sequence[str], *, is_karpenters: bool) -> str:
    if is_karpenters:
        return "It asked not to be disrupted: what it is doing is cut off."
    if volumes:
        return f"What it keeps in {wording.names(volumes)} is lost."
    return "What it is doing, and what it keeps on the node, is lost."


def _evictable(world: World, namespace: str, name: str, edit: AllowEviction) -> Pod:
    pod, told = world.pod(namespace, name), f"pod/{namespace}/{name}"
    if not isinstance(pod, Pod) or not pod.is_live:
        raise Refused(f"{told} can't be read: {pod.reason}" if isinstance(pod, Unread) else f"{told} is gone")
    budgets = world.budgets(namespace)
    if isinstance(budgets, Unread) and budgets.is_failure:
        raise Refused(f"its disruption budgets can't be read: {budgets.reason}")
    if refusing_budgets(pod, or_empty(budgets), in_autoscalers_simulation=not edit.is_karpenters):
        raise Refused("its disruption budget would refuse the eviction")
    return pod
