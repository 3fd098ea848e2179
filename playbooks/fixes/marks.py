"""node.annotate and pod.allow-eviction"""

from collections.abc import Mapping

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SAFE_VOLUMES, SCALE_DOWN_DISABLED
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.zone_safety import rebalancing_risk
from playbooks.model.cluster import Node
from playbooks.model.edits import AllowEviction, UnmarkNode
from playbooks.model.fix import Effect
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.model.kinds import Ref
from playbooks.model.meta import Resource
from playbooks.model.pods import Pod
from playbooks.model.steps import Change, Patch
from playbooks.model.unread import Unread, or_empty
from playbooks.model.world import World
from playbooks.views.node.view import NodeView

RECHECK = "The autoscaler looks again within 5 minutes"


def metadata_patch(world: World, resource: Resource, part: str, values: Mapping[str, str | None]) -> Patch:
    """For a pod's or a node's labels or annotations. None removes one."""
    present = resource.metadata.labels if part == "labels" else resource.metadata.annotations
    changed = {key: value for key, value in values.items() if present.get(key) != value}
    if not changed:
        raise Refused(f"{world.ref(resource)} already has that setting")
    changes = [Change(("metadata", part, key), present.get(key), value) for key, value in changed.items()]
    # A JSON patch can't create the parent on its way.
    whole = changes if present else [Change(("metadata", part), None, changed)]
    return Patch(world.ref(resource), "v1", resource.metadata.uid, tuple(whole))


def unmark_node(world: World, target: Ref, edit: UnmarkNode) -> Draft:
    if edit.annotation not in (SCALE_DOWN_DISABLED, DO_NOT_DISRUPT):
        raise Refused(f"{edit.annotation} is not an annotation that keeps a node")
    view = NodeView.named(world, target.name)
    patch = metadata_patch(world, view.node, "annotations", {edit.annotation: None})
    effect = Effect("The node may be drained and removed, once nothing else holds it.")
    risk = "Someone or something set it for a reason, and a controller that did may set it again: ask first."
    risk += rebalancing_risk(view.group)
    summary = f"Remove {edit.annotation.rpartition('/')[2]}"
    return Draft("node.annotate", summary, effect, risk, (patch,), is_reversible=False)


def allow_eviction(world: World, target: Ref, edit: AllowEviction) -> Draft:
    pod = world.pod(target.namespace, target.name)
    if not isinstance(pod, Pod) or not pod.is_live:
        raise Refused(f"{target} can't be read: {pod.reason}" if isinstance(pod, Unread) else f"{target} is gone")
    budgets = world.budgets(pod.namespace)
    if isinstance(budgets, Unread) and budgets.is_failure:
        raise Refused(f"its disruption budgets can't be read: {budgets.reason}")
    covering = [each for each in or_empty(budgets) if each.covers(pod)]
    if len(covering) > 1 or any(each.allows_none for each in covering):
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
    return Draft("pod.allow-eviction", f"Let {pod.name} be evicted", effect, risk, (patch,), is_reversible=False)
