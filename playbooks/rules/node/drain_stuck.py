from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.scheduler.fit import Host, untolerated
from playbooks.model import Pod, Unread
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.node.view import NodeView

CLEAN_UP = timedelta(minutes=1)
LONGEST_DRAIN = timedelta(minutes=15)
DETACH = timedelta(minutes=6)
_FAILURES = ("ScaleDownFailed", "FailedDraining", "AwaitingVolumeDetachment")


@rule("node.drain-stuck", applies_to=scopes.LEAVING_NODE, rank=Rank.POD_BLOCKER + 6)
def drain_stuck(view: NodeView) -> Iterator[Found]:
    """The node's removal has begun. That is held if a pod comes back or is past its grace period, if volumes stay
    attached for 6 minutes, if it has taken 15 minutes, or if attempts keep failing.
    """
    now, since = view.world.now, view.leaving_since
    pods = [pod for pod in view.awaited if pod.is_work]
    ends = {pod.path: due for pod in pods if (due := pod.metadata.deletion_timestamp)}
    overdue = [pod for pod in pods if pod.path in ends and now > ends[pod.path] + CLEAN_UP]
    facts = {
        "since": since,
        "pods": [pod.path for pod in pods],
        "returning": [pod.path for pod in pods if pod.is_live and _has_come_back(view, pod)],
        "overdue": [pod.path for pod in overdue],
        "finalizers": sorted({each for pod in overdue for each in pod.metadata.finalizers}),
        "volumes": []
        if view.work or isinstance(view.pods, Unread)
        else [e.name for e in view.node.status.volumes_attached],
        "said": next((e.message for e in reversed(view.events) if e.reason in _FAILURES), None),
    }
    is_in_grace = len(ends) == len(pods) > 0 and not overdue
    opt_outs = [until for _, until in view.karpenter.opt_outs] if view.is_karpenters else []
    free = max(filter(None, [since, *opt_outs])) if since else None
    is_late = free is not None and now > free + (DETACH if facts["volumes"] else LONGEST_DRAIN) and not is_in_grace
    if facts["returning"] or overdue or is_late:
        yield Found(Role.HOLDS, facts)
    else:
        yield Found(Role.WAITS, facts, ends_at=max(ends.values()) if is_in_grace else None)


@drain_stuck.also(scopes.UNDER_CLUSTER_AUTOSCALER, unless=any_finding(Role.HOLDS, Role.EXPLAINS))
def failing_drains(view: NodeView) -> Iterator[Found]:
    """The autoscaler keeps starting to remove it, and giving up."""
    failures = [event for event in view.events if event.reason == "ScaleDownFailed"]
    if (count := sum(event.count for event in failures)) > 1:
        yield Found(Role.HOLDS, {"failures": count, "said": failures[-1].message})


def _has_come_back(view: NodeView, pod: Pod) -> bool:
    """It tolerates whatever is meant to keep pods off, and was made after the drain began."""
    since, created = view.leaving_since, pod.metadata.creation_timestamp
    host = Host.of(view.node)
    if view.is_karpenters:
        return False  # it waits for no pod that tolerates its taint
    is_let_in = any(taint.repels for taint in host.taints) and not untolerated(pod.spec, host)
    return is_let_in and (since is None or created is None or created >= since)
