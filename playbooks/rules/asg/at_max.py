from collections.abc import Iterator

from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.model import or_empty
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.views.group.policies import policy_statuses
from playbooks.views.group.view import GroupView


@rule("asg.at-max", applies_to=scopes.GROUP_SIZE, rank=Rank.NO_ROOM_TO_GROW + 4)
def at_max(view: GroupView) -> Iterator[Found]:
    """A policy's alarm asks for more instances, and the group is at its `MaxSize`."""
    group = view.group
    if group.desired_capacity < group.max_size or group.is_torn_down or view.autoscaler:
        return
    for status in or_empty(policy_statuses(view)):
        if (alarm := status.growing) and alarm.comparison_operator.startswith("Greater"):
            facts = {
                "policy": status.policy.name,
                "alarm": alarm.name,
                "metric": alarm.metric_name or "its metric",
                "since": alarm.state_updated_timestamp,
            }
            raised = SetCapacity("maximum", group.max_size + max(1, group.max_size // 2))
            yield Found(Role.HOLDS, facts, edits=[raised], wants=Wants.MORE)
            return
