from collections.abc import Iterator

from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from playbooks.model.edits import UnmarkNode
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.views.node.view import NodeView


def scale_down_disabled(view: NodeView) -> Iterator[Finding]:
    if view.node.metadata.annotations.get(SCALE_DOWN_DISABLED) == "true":
        facts = {"annotation": SCALE_DOWN_DISABLED}
        yield finding(view, "node.scale-down-disabled", Role.HOLDS, facts, edits=[UnmarkNode(SCALE_DOWN_DISABLED)])
