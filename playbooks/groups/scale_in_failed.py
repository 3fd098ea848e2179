from collections.abc import Iterator

from playbooks.groups.findings import autoscaling, finding
from playbooks.groups.surplus import surplus_in_service
from playbooks.model.report import Finding, Role
from playbooks.views.group.view import GroupView


def scale_in_failed(view: GroupView) -> Iterator[Finding]:
    """AWS tried to remove an instance and couldn't, for a reason that no other rule knows."""
    latest = next((each for each in view.activities if not each.is_launch), None)
    if surplus_in_service(view.group) and latest and latest.has_failed and not latest.says("protected from scale-in"):
        facts = {"at": latest.start_time, "said": latest.error or latest.description}
        look = autoscaling(view, "DescribeScalingActivities", MaxItems=5)
        yield finding(view, "asg.scale-in-failed", Role.HOLDS, facts, commands=[look])
