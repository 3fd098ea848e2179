from collections.abc import Iterator
from datetime import timedelta

from playbooks.model import ids
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.view import Instances

LONGEST_DELAY = 3600
SHUTDOWN = timedelta(minutes=15)


@rule("asg.draining", applies_to=scopes.INSTANCES, rank=Rank.UNDER_WAY + 1)
def draining(instances: Instances) -> Iterator[Found]:
    """The load balancer is letting an instance's connections finish, or the instance is shutting down."""
    view, group = instances.view, instances.view.group
    names = ids(instances.members_in("Terminating", "Terminating:Proceed"))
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
    yield Found(Role.HOLDS if is_overdue else Role.WAITS, facts, commands=commands, ends_at=ends_at)
