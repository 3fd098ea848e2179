from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.rules.asg.scheduled import scheduled
from playbooks.views.group.policies import deciding_policies
from playbooks.views.group.view import GroupView


@rule("asg.no-scale-in-policy", applies_to=scopes.GROUP_SIZE, rank=Rank.SCALING_POLICY)
def no_scale_in_policy(view: GroupView) -> Iterator[Found]:
    """No policy can lower the desired capacity. There is none, or it is disabled, has `DisableScaleIn`, has the
    wrong sign, or has steps that miss its alarm.
    """
    if (statuses := deciding_policies(view)) is None:
        return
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
    is_stuck = all(status.flaw for status in statuses) and not scheduled(view)
    if is_stuck or flawed:
        facts = {"flawed": flawed, "adding": adding, "is_kubernetes": is_stuck and view.cluster.is_kubernetes}
        commands = [autoscaling(view, "DescribePolicies")] if statuses else []
        yield Found(Role.HOLDS if is_stuck else Role.NOTE, facts, commands=commands)
