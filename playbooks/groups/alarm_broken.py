from collections.abc import Iterator, Sequence

from playbooks import wording
from playbooks.groups.findings import finding
from playbooks.model.report import Finding, Role
from playbooks.views.group.policies import PolicyStatus, asking_for_less
from playbooks.views.group.view import GroupView


def alarm_broken(view: GroupView, statuses: Sequence[PolicyStatus]) -> Iterator[Finding]:
    """A scale-in policy's alarm has no data or no actions, or there is none. No data is not zero."""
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
        yield finding(view, "asg.alarm-broken", role, facts, commands=commands)
