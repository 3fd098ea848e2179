from collections.abc import Iterator

from playbooks.model.edits import SetFlag
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.node.view import NodeView


def scale_down_off(view: NodeView, autoscaler: Autoscaler) -> Iterator[Finding]:
    for flag in ("scale-down-enabled", *(() if view.counts_as_ready else ["scale-down-unready-enabled"])):
        if not autoscaler.flags.switch(flag, True):
            edits = [SetFlag(flag, "true")]
            yield finding(
                view, "autoscaler.scale-down-off", Role.HOLDS, {"flag": flag}, subject=autoscaler.ref, edits=edits
            )
