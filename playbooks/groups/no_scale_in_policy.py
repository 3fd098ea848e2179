from collections.abc import Iterator, Sequence

from playbooks.groups.findings import autoscaling, finding
from playbooks.model.report import Finding, Role
from playbooks.views.group.policies import PolicyStatus
from playbooks.views.group.view import GroupView

CODE = "asg.no-scale-in-policy"


def no_scale_in_policy(view: GroupView, statuses: Sequence[PolicyStatus], *, has_schedule: bool) -> Iterator[Finding]:
    """No policy can lower the desired capacity. One that was meant to and can't is named in any case."""
    flawed = [
        {
            "policy": status.policy.name,
            "flaw": status.flaw,
            "alarm": next((alarm.name for alarm in status.triggers), ""),
            "adjustments": status.policy.adjustments,
        }
        for status in statuses
        if status.flaw not in ("", "adds")
    ]
    adding = [status.policy.name for status in statuses if status.flaw == "adds"]
    is_stuck = all(status.flaw for status in statuses) and not has_schedule
    if is_stuck or flawed:
        facts = {"flawed": flawed, "adding": adding, "is_kubernetes": is_stuck and view.cluster.is_kubernetes}
        commands = [autoscaling(view, "DescribePolicies")] if statuses else []
        yield finding(view, CODE, Role.HOLDS if is_stuck else Role.NOTE, facts, commands=commands)
