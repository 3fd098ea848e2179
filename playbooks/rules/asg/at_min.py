import math
from collections.abc import Iterator

from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.model import Unread, or_empty
from playbooks.rules import Found, Rank, rule, scopes
from playbooks.rules.asg.scheduled import scheduled
from playbooks.rules.minimum import judge_minimum
from playbooks.views.group.policies import asking_for_less, is_current, policy_statuses
from playbooks.views.group.view import GroupView


@rule("asg.at-min", applies_to=scopes.GROUP_SIZE, rank=Rank.SIZE + 3)
def at_min(view: GroupView) -> Iterator[Found]:
    """The minimum gives the size. It is judged like `hpa.at-min`, with the need taken from the alarms' figures.
    A figure from before the last change of size doesn't count.
    """
    group = view.group
    if group.desired_capacity > group.min_size:
        return
    need = _need(view) if group.min_size else None
    is_pinned = group.min_size == group.max_size
    role, lower = judge_minimum(group.min_size, None if scheduled(view) else need, is_pinned=is_pinned)
    edits = [SetCapacity("minimum", lower)] if lower else []
    facts = {"minimum": group.min_size, "is_pinned": is_pinned, "need": need}
    yield Found(role, facts, edits=edits)


def _need(view: GroupView) -> int | None:
    """By the alarms' last figures. A simple or step policy has no target, so its threshold stands in."""
    if isinstance(view.world.account.activities(view.group.name), Unread):
        return None  # the figures may be from a time when the group was larger
    needs = []
    for status in asking_for_less(or_empty(policy_statuses(view))):
        alarm, tracking = status.firing, status.policy.tracking
        threshold = alarm.threshold if alarm else 0
        target = tracking.target_value if tracking else threshold
        if alarm and alarm.is_low and alarm.last_value is not None and target > 0 and is_current(view, alarm):
            needs.append(math.ceil(view.group.desired_capacity * alarm.last_value / target))
    return max(needs, default=None)
