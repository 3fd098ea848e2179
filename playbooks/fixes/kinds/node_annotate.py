"""Removes the annotation that keeps a node."""

from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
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
from playbooks.model import kinds
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.views.node.view import NodeView

KIND = FixKind(
    name="node.annotate",
    does="It removes `scale-down-disabled` or `do-not-disrupt` from a node.",
    never="It never touches another annotation.",
    undoable=Undoable.NO,
    removes=removal.one_node,
    needs=may("patch", kinds.NODE),
)


class UnmarkNode(StoredEdit, frozen=True, tag="unmark-node"):
    annotation: str


@builds(UnmarkNode, on=AnyTarget)
def unmark_node(asked: AnyTarget, edit: UnmarkNode) -> Draft:
    world, target = asked
    if edit.annotation not in (SCALE_DOWN_DISABLED, DO_NOT_DISRUPT):
        raise Refused(f"{edit.annotation} is not an annotation that keeps a node")
    view = NodeView.named(world, target.name)
    patch = metadata_patch(world, view.node, "annotations", {edit.annotation: None})
    effect = Effect("The node may be drained and removed, once nothing else holds it.")
    risk = "Someone or something set it for a reason, and a controller that did may set it again: ask first."
    risk += rebalancing_risk(view.group)
    summary = f"Remove {edit.annotation.rpartition('/')[2]}"
    return Draft(KIND, summary, effect, risk, (patch,))
