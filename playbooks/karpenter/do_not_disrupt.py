from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks.model.edits import AllowEviction, UnmarkNode
from playbooks.model.fix import FixRequest
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.node_findings import finding
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.node.view import NodeView

CODE = "karpenter.do-not-disrupt"


def do_not_disrupt(view: NodeView) -> Iterator[Finding]:
    """The node, or a live pod on it, opts out. A pod may do so for a time."""
    if view.node.metadata.annotations.get(DO_NOT_DISRUPT) == "true" and not view.is_leaving:
        yield finding(view, CODE, Role.HOLDS, {"pod": None, "value": "true"}, edits=[UnmarkNode(DO_NOT_DISRUPT)])
    for pod in sorted((each for each in or_empty(view.pods) if each.is_live), key=lambda each: each.path):
        value, ref, until = pod.metadata.annotations.get(DO_NOT_DISRUPT, ""), view.world.ref(pod), opted_out_until(pod)
        facts = {"pod": pod.path, "value": value}
        if value == "true":
            yield finding(
                view, CODE, Role.HOLDS, facts, subject=ref, edits=[FixRequest(ref, AllowEviction(is_karpenters=True))]
            )
        elif until and until > view.world.now:
            yield finding(view, CODE, Role.WAITS, facts, subject=ref, ends_at=until)


def opted_out_until(pod: Pod) -> datetime | None:
    seconds = seconds_in(pod.metadata.annotations.get(DO_NOT_DISRUPT, ""), 0)
    return pod.status.start_time + timedelta(seconds=seconds) if seconds and pod.status.start_time else None
