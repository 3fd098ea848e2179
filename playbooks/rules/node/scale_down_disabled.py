from collections.abc import Iterator

from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from playbooks.fixes.kinds.node_annotate import UnmarkNode
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.node.view import NodeView


@rule("node.scale-down-disabled", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.KEPT_BY_CONTROLLER + 3)
def scale_down_disabled(view: NodeView) -> Iterator[Found]:
    """An annotation on the node forbids its removal."""
    if view.node.metadata.annotations.get(SCALE_DOWN_DISABLED) == "true":
        facts = {"annotation": SCALE_DOWN_DISABLED}
        yield Found(Role.HOLDS, facts, edits=[UnmarkNode(SCALE_DOWN_DISABLED)])
