from collections.abc import Iterator

from playbooks.groups.findings import autoscaling, finding
from playbooks.groups.surplus import surplus_in_service
from playbooks.model.edits import ResumeProcess
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread, or_empty
from playbooks.views.group.policies import asking_for_less, policy_statuses
from playbooks.views.group.schedules import lowers, upcoming
from playbooks.views.group.view import GroupView

CODE = "asg.suspended"


def suspended(view: GroupView, *, is_node_wanted: bool = False) -> Iterator[Finding]:
    """A suspended process holds the group only where it would have something to do."""
    idle = []
    for each in sorted(view.group.suspended_processes, key=lambda each: each.process_name != "Terminate"):
        process = each.process_name
        if process == "Launch" if is_node_wanted else _has_work(view, process):
            facts = {"processes": [process], "reason": each.suspension_reason}
            look = (
                [autoscaling(view, "DescribeScalingActivities", MaxItems=5)]
                if _is_by_aws(each.suspension_reason)
                else []
            )
            yield finding(
                view, CODE, Role.HOLDS, facts | {"is_by_aws": bool(look)}, edits=[ResumeProcess(process)], commands=look
            )
        elif process != "RemoveFromLoadBalancerLowPriority":
            idle.append(process)
    if idle and not is_node_wanted:
        yield finding(view, CODE, Role.NOTE, {"processes": idle})


def _has_work(view: GroupView, process: str) -> bool:
    group = view.group
    if process == "Launch":
        return group.surplus < 0
    if process in ("Terminate", "ReplaceUnhealthy") and any(e.counts and not e.is_healthy for e in group.instances):
        return True
    if process == "Terminate" and surplus_in_service(group):
        return True
    if process in ("Terminate", "AlarmNotification") and group.desired_capacity > group.min_size:
        statuses = policy_statuses(view)
        if isinstance(statuses, Unread):
            return not view.cluster.is_kubernetes
        return bool(asking_for_less(statuses)) or any(not each.flaw and not each.is_read for each in statuses)
    if process == "ScheduledActions":
        return any(lowers(view, action) for _, action in upcoming(view))
    return process == "InstanceRefresh" and any(e.is_live for e in or_empty(view.world.account.refreshes(group.name)))


def _is_by_aws(reason: str) -> bool:
    """AWS suspends a group itself after a day of failed launches."""
    return bool(reason) and "user" not in reason.lower()
