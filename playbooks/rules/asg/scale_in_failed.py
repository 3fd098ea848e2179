from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.surplus import surplus_in_service
from playbooks.views.group.view import GroupView


@rule("asg.scale-in-failed", applies_to=scopes.GROUP_SURPLUS, rank=Rank.REMOVAL_BLOCKER + 7)
def scale_in_failed(view: GroupView) -> Iterator[Found]:
    """AWS's latest attempt to remove an instance failed, for a reason that no other rule knows."""
    latest = next((each for each in view.activities if not each.is_launch), None)
    if surplus_in_service(view.group) and latest and latest.has_failed and not latest.says("protected from scale-in"):
        facts = {"at": latest.start_time, "said": latest.error or latest.description}
        look = autoscaling(view, "DescribeScalingActivities", MaxItems=5)
        yield Found(Role.HOLDS, facts, commands=[look])
