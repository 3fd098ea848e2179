"""Lets an autoscaler evict a pod."""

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
from playbooks.views.node.view import NodeView

RECHECK = "The autoscaler looks again within 5 minutes"


KIND = FixKind(
    name="pod.allow-eviction",
    does="It annotates today's pod as safe to evict, or only its volumes as safe to lose. Under Karpenter it "
    "removes the pod's `do-not-disrupt` annotation.",
    never="It never starts a drain that a disruption budget would refuse.",
    undoable=Undoable.NO,
    removes=removal.one_node,
    needs=may("patch", kinds.POD),
)


class AllowEviction(StoredEdit, frozen=True, tag="allow-eviction"):
    volumes: tuple[str, ...] = ()  # only these are declared safe to lose, if any are named
    is_karpenters: bool = False


@builds(AllowEviction, on=AnyTarget)
def allow_eviction(asked: AnyTarget, edit: AllowEviction) -> Draft:
    world, target = asked
    pod = world.pod(target.namespace, target.name)
    if not isinstance(pod, Pod) or not pod.is_live:
        raise Refused(f"{target} can't be read: {pod.reason}" if isinstance(pod, Unread) else f"{target} is gone")
    budgets = world.budgets(pod.namespace)
    if isinstance(budgets, Unread) and budgets.is_failure:
        raise Refused(f"its disruption budgets can't be read: {budgets.reason}")
    if refusing_budgets(pod, or_empty(budgets), in_autoscalers_simulation=not edit.is_karpenters):
        raise Refused("its disruption budget would refuse the eviction")
    notes, owner = pod.metadata.annotations, pod.metadata.controller
    values: dict[str, str | None]
    if edit.is_karpenters:
        values, risk = {DO_NOT_DISRUPT: None}, "It asked not to be disrupted: what it is doing is cut off."
    elif edit.volumes:
        safe = dict.fromkeys(filter(None, [*map(str.strip, notes.get(SAFE_VOLUMES, "").split(",")), *edit.volumes]))
        values, risk = {SAFE_VOLUMES: ",".join(safe)}, f"What it keeps in {wording.names(edit.volumes)} is lost."
    else:
        values, risk = {SAFE_TO_EVICT: "true"}, "What it is doing, and what it keeps on the node, is lost."
    if pod.spec.node_name and isinstance(node := world.node(pod.spec.node_name), Node):
        risk += rebalancing_risk(NodeView(world, node).group)
    lasting = "Nothing recreates this pod." if owner is None else "To make it last, do the same in its pod template."
    who = "Karpenter looks again within a minute" if edit.is_karpenters else RECHECK
    effect = Effect(f"{who}, and may then evict it. This covers today's pod only. {lasting}")
    patch = metadata_patch(world, pod, "annotations", values)
    return Draft(KIND, f"Let {pod.name} be evicted", effect, risk, (patch,))
