from collections.abc import Iterator
from datetime import timedelta

from playbooks.groups.findings import autoscaling, finding
from playbooks.model.aws.groups import ids
from playbooks.model.report import Finding, Role
from playbooks.views.group.view import GroupView

LONGEST_DELAY = 3600
SHUTDOWN = timedelta(minutes=15)


def draining(view: GroupView, only: str = "") -> Iterator[Finding]:
    """Instances are on their way out: their load balancer lets connections finish, or they are shutting down."""
    group = view.group
    names = [name for name in ids(group.members_in("Terminating", "Terminating:Proceed")) if only in ("", name)]
    if not names:
        return
    activities = [found for name in names if (found := view.open_activity(name, is_launch=False))]
    is_draining = any("ConnectionDraining" in each.status_code for each in activities)
    is_draining |= not activities and bool(group.target_groups) and bool(group.members_in("Terminating"))
    delays = [view.world.account.deregistration_delay(arn) for arn in group.target_groups] if is_draining else []
    delay = max(filter(None, delays), default=0) if delays and None not in delays else None
    starts = sorted(each.start_time for each in activities)
    allowed = timedelta(seconds=LONGEST_DELAY if delay is None else delay)
    is_overdue = bool(starts) and view.world.now > starts[0] + allowed + SHUTDOWN
    if any(member.lifecycle_state == "Terminating:Proceed" for member in group.instances) and not is_draining:
        is_overdue = False  # its activity began before its hook
    facts = {"instances": names, "is_draining": is_draining, "delay": delay, "since": starts[0] if starts else None}
    ends_at = max(view.world.now, starts[-1] + allowed) if starts and is_draining and not is_overdue else None
    commands = [autoscaling(view, "DescribeScalingActivities", MaxItems=5)] if is_overdue else []
    yield finding(
        view, "asg.draining", Role.HOLDS if is_overdue else Role.WAITS, facts, commands=commands, ends_at=ends_at
    )
