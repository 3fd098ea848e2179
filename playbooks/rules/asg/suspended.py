from collections.abc import Iterator

from playbooks.fixes.kinds.asg_resume_process import ResumeProcess
from playbooks.model import Unread, or_empty
from playbooks.model.aws.groups import Suspension
from playbooks.model.secrets import redact
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.policies import asking_for_less, policy_statuses
from playbooks.views.group.schedules import lowers, upcoming
from playbooks.views.group.surplus import surplus_in_service
from playbooks.views.group.view import GroupView
from playbooks.views.launch.pod import GroupForPod


@rule("asg.suspended", applies_to=scopes.GROUP_SURPLUS, rank=Rank.LAUNCH_REFUSED + 3)
def suspended(view: GroupView) -> Iterator[Found]:
    """A suspended process has work to do. One that has none is only a note."""
    idle = []
    for each in sorted(view.group.suspended_processes, key=lambda each: each.process_name != "Terminate"):
        if _has_work(view, each.process_name):
            yield _holding(view, each)
        elif each.process_name != "RemoveFromLoadBalancerLowPriority":
            idle.append(each.process_name)
    if idle:
        yield Found(Role.NOTE, {"processes": idle})


@suspended.also(scopes.GROUP_FOR_POD)
def launch_suspended(wanted: GroupForPod) -> Iterator[Found]:
    if suspension := wanted.view.group.suspension("Launch"):
        yield _holding(wanted.view, suspension)


def _holding(view: GroupView, suspension: Suspension) -> Found:
    process, reason = suspension.process_name, redact(suspension.suspension_reason)
    commands = [autoscaling(view, "DescribeScalingActivities", MaxItems=5)] if _is_by_aws(reason) else []
    facts = {"processes": [process], "reason": reason, "is_by_aws": _is_by_aws(reason)}
    wants = Wants.MORE if process == "Launch" or (process == "AlarmNotification" and _would_grow(view)) else None
    return Found(Role.HOLDS, facts, edits=[ResumeProcess(process)], commands=commands, wants=wants)


def _has_work(view: GroupView, process: str) -> bool:
    group = view.group
    if process in ("Launch", "AlarmNotification") and _would_grow(view):
        return True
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


def _would_grow(view: GroupView) -> bool:
    has_room = view.group.desired_capacity < view.group.max_size
    return has_room and any(each.growing for each in or_empty(policy_statuses(view)))


def _is_by_aws(reason: str) -> bool:
    """AWS suspends a group itself after a day of failed launches."""
    return bool(reason) and "user" not in reason.lower()
