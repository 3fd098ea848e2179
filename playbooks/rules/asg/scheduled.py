from collections.abc import Iterator

from playbooks.model import Unread, or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.policies import asking_for_less, policy_statuses
from playbooks.views.group.schedules import lowers, upcoming
from playbooks.views.group.view import GroupView


@rule("asg.scheduled", applies_to=scopes.GROUP_SIZE | scopes.RESIZING_GROUP, rank=Rank.SCALING_POLICY + 2)
def scheduled(view: GroupView) -> Iterator[Found]:
    """A scheduled action set the size. That is a wait if another action lowers it, and held if none does."""
    group = view.group
    if not group.desired_capacity:
        return
    runs = upcoming(view)
    is_at_min = group.desired_capacity <= group.min_size
    raised = next((action for _, action in runs if is_at_min and action.min_size == group.min_size), None)
    raised = raised or next((action for _, action in runs if action.desired_capacity == group.desired_capacity), None)
    when, lowering = next(((time, action) for time, action in runs if lowers(view, action)), (None, None))
    change = next((each for each in view.activities if each.says("changing the desired capacity")), None)
    was_raised = change is not None and change.is_launch and change.says("a scheduled action")
    statuses = or_empty(policy_statuses(view))
    has_policy = any(not status.flaw for status in statuses)
    is_blocking = is_at_min and (not has_policy or bool(asking_for_less(statuses)))
    facts = {
        "raised_by": raised.name if raised else None,
        "raised_at": change.start_time if change and was_raised else None,
        "lowered_by": lowering.name if lowering else None,
        "lowered_at": when,
        "minimum": group.min_size if is_at_min else None,
    }
    if lowering and not group.suspension("ScheduledActions"):
        is_the_cause = is_blocking or not (has_policy or view.autoscaler)
        yield Found(Role.WAITS if is_the_cause else Role.NOTE, facts, ends_at=when if is_the_cause else None)
    elif not lowering and was_raised and is_blocking:
        is_unread = isinstance(view.world.account.scheduled_actions(group.name), Unread)
        yield Found(
            Role.UNCLEAR if is_unread else Role.HOLDS,
            facts,
            commands=[autoscaling(view, "DescribeScheduledActions")],
        )
