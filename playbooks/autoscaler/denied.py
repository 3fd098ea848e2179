import re
from collections.abc import Iterator, Sequence

from playbooks.model.cluster import Event
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.phrasing import phrase
from playbooks.views.autoscaler.view import Autoscaler

RECENT_SECONDS = 1800  # it tries again within its longest backoff
_DENIAL = re.compile(r"AccessDenied|UnauthorizedOperation|not authorized to perform")
_ONLY_FOR_GROWING = (
    "SetDesiredCapacity",
    "DescribeLaunchTemplateVersions",
    "DescribeNodegroup",
    "DescribeInstanceTypes",
)


def denied(autoscaler: Autoscaler, about: Ref, events: Sequence[Event] = ()) -> Iterator[Finding]:
    """IAM refuses a call that the autoscaler needs: to grow a group if `about` is a pod, otherwise to shrink one."""
    world, is_pod = autoscaler.world, about.kind == "Pod"
    told = [(each.last_seen or world.now, each.message) for each in (*events, *autoscaler.events)]
    log = autoscaler.log
    told += world.derived("denials", lambda: [(line.time, line.text) for line in log if _DENIAL.search(line.text)])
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
        yield phrase(
            world, "autoscaler.denied", autoscaler.ref, Role.HOLDS, facts, {"name": about.path, "is_pod": is_pod}
        )
