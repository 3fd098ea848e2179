from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks.fixes.kinds.node_annotate import UnmarkNode
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.model import Pod, or_empty
from playbooks.model.fix import FixRequest
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.node.view import NodeView


@rule(
    "karpenter.do-not-disrupt",
    applies_to=scopes.UNDER_KARPENTER | scopes.LEAVING_UNDER_KARPENTER,
    rank=Rank.KEPT_BY_CONTROLLER + 4,
)
def do_not_disrupt(view: NodeView) -> Iterator[Found]:
    """The node, or a pod on it, has opted out of disruption. A pod may do so for a set time."""
    if view.node.metadata.annotations.get(DO_NOT_DISRUPT) == "true" and not view.is_leaving:
        yield Found(Role.HOLDS, {"pod": None, "value": "true"}, edits=[UnmarkNode(DO_NOT_DISRUPT)])
    for pod in sorted((each for each in or_empty(view.pods) if each.is_live), key=lambda each: each.path):
        value, ref, until = pod.metadata.annotations.get(DO_NOT_DISRUPT, ""), view.world.ref(pod), opted_out_until(pod)
        facts = {"pod": pod.path, "value": value}
        if value == "true":
            yield Found(Role.HOLDS, facts, subject=ref, edits=[FixRequest(ref, AllowEviction(is_karpenters=True))])
        elif until and until > view.world.now:
            yield Found(Role.WAITS, facts, subject=ref, ends_at=until)


def opted_out_until(pod: Pod) -> datetime | None:
    seconds = seconds_in(pod.metadata.annotations.get(DO_NOT_DISRUPT, ""), 0)
    return pod.status.start_time + timedelta(seconds=seconds) if seconds and pod.status.start_time else None
