import re
from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.autoscaler.logs import last_loop_at
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView

RECENT_SECONDS = 1800  # it tries again within its longest backoff
_DENIAL = re.compile(r"AccessDenied|UnauthorizedOperation|not authorized to perform")
_ONLY_FOR_GROWING = (
    "SetDesiredCapacity",
    "DescribeLaunchTemplateVersions",
    "DescribeNodegroup",
    "DescribeInstanceTypes",
)


@rule(
    "autoscaler.denied",
    applies_to=scopes.UNDER_CLUSTER_AUTOSCALER | scopes.LEAVING_UNDER_CLUSTER_AUTOSCALER | scopes.PENDING_POD,
    rank=Rank.CONTROLLER_STOPPED,
)
def denied(view: NodeView | PodView) -> Iterator[Found]:
    """Within the last half hour, IAM refused a call that Cluster Autoscaler needs: one that grows a group if you
    ask about a pod, and otherwise one that shrinks it.
    """
    world, autoscaler, events = view.world, view.autoscaler, view.events if view.autoscaler else ()
    if autoscaler is None:
        return
    is_pod = isinstance(view, PodView)
    told = [(each.last_seen or world.now, each.message) for each in (*events, *autoscaler.events)]
    log = autoscaler.log
    logged, loop_at = world.derived("denials", lambda: ([e for e in log if _DENIAL.search(e.text)], last_loop_at(log)))
    # A loop that has got through since shows that it can do without that call, unless it is the one that acts.
    acting = "SetDesiredCapacity" if is_pod else "TerminateInstanceInAutoScalingGroup"
    told += ((each.time, each.text) for each in logged if acting in each.text or loop_at is None or each.time > loop_at)
    irrelevant = ("TerminateInstanceInAutoScalingGroup", "DescribeNodegroup") if is_pod else _ONLY_FOR_GROWING
    denials = [
        (time, text)
        for time, text in told
        if _DENIAL.search(text)
        and (world.now - time).total_seconds() <= RECENT_SECONDS
        and not any(action in text for action in irrelevant)
    ]
    if denials:
        time, text = max(denials)
        action = re.search(r"perform:? ([\w-]+:\w+)", text)
        facts = {"action": action[1] if action else None, "at": time, "said": text.partition("] ")[2] or text}
        yield Found(Role.HOLDS, facts, subject=autoscaler.ref)
