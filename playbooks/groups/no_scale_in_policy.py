from collections.abc import Iterator, Sequence

from playbooks.fleet.scale_in import Lever
from playbooks.fleet.view import GroupView
from playbooks.groups.findings import autoscaling, finding
from playbooks.model.report import Finding, Role

CODE = "asg.no-scale-in-policy"


def no_scale_in_policy(view: GroupView, levers: Sequence[Lever], *, has_schedule: bool) -> Iterator[Finding]:
    """No policy can lower the desired capacity. One that was meant to and can't is named in any case."""
    flawed = [
        {
            "policy": lever.policy.name,
            "flaw": lever.flaw,
            "alarm": next((alarm.name for alarm in lever.triggers), ""),
            "adjustments": lever.policy.adjustments,
        }
        for lever in levers
        if lever.flaw not in ("", "adds")
    ]
    adding = [lever.policy.name for lever in levers if lever.flaw == "adds"]
    is_stuck = all(lever.flaw for lever in levers) and not has_schedule
    if is_stuck or flawed:
        facts = {"flawed": flawed, "adding": adding, "is_kubernetes": is_stuck and view.cluster.is_kubernetes}
        commands = [autoscaling(view, "DescribePolicies")] if levers else []
        yield finding(view, CODE, Role.HOLDS if is_stuck else Role.NOTE, facts, commands=commands)
