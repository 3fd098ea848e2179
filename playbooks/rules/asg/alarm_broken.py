from collections.abc import Iterator

from playbooks import wording
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.policies import asking_for_less, deciding_policies
from playbooks.views.group.view import GroupView


@rule("asg.alarm-broken", applies_to=scopes.GROUP_SIZE | scopes.RESIZING_GROUP, rank=Rank.SCALING_POLICY + 1)
def alarm_broken(view: GroupView) -> Iterator[Found]:
    """A scale-in policy's alarm is missing, has no data, can never fire, or has its actions disabled."""
    if (statuses := deciding_policies(view)) is None:
        return
    able = [status for status in statuses if not status.flaw]
    for status in (each for each in able if each.is_broken):
        # Another policy makes up for it if that acts alone; one that finds real load makes it moot for now.
        others = (each for each in able if each.working and not (each.firing and each.policy.tracking))
        role = Role.NOTE if asking_for_less(statuses) or any(others) else Role.HOLDS
        alarm = next(iter(status.triggers), None)
        facts: dict[str, object] = {"policy": status.policy.name, "alarm": alarm.name if alarm else None}
        commands = []
        if alarm:
            watched = (each.value for each in alarm.dimensions if each.name == "AutoScalingGroupName")
            facts |= {
                "has_actions": alarm.actions_enabled,
                "can_fire": alarm.can_fire,
                "state": alarm.state_value,
                "since": alarm.state_updated_timestamp,
                "reason": alarm.state_reason,
                "metric": alarm.metric_name,
                "dimensions": [f"{each.name}={each.value}" for each in alarm.dimensions],
                "other_group": next((name for name in watched if name != view.group.name), None),
                "is_tracking": status.policy.tracking is not None,
            }
            operation = "DescribeAlarms" if alarm.actions_enabled else "EnableAlarmActions"
            commands = [wording.aws("cloudwatch", operation, {"AlarmNames": [alarm.name]})]
        yield Found(role, facts, commands=commands)
