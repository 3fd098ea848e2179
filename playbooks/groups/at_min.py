import math
from collections.abc import Iterator

from playbooks.groups.findings import finding
from playbooks.model.edits import SetCapacity
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.views.group.policies import asking_for_less, policy_statuses
from playbooks.views.group.view import GroupView

REDUNDANT = 2
ONE_A_ZONE = 3  # up to here a minimum needs no excuse
LARGE = 10


def at_min(view: GroupView, *, is_scheduled: bool) -> Iterator[Finding]:
    """The minimum gives the size. That is fine unless it is pinned, or far above the need."""
    group = view.group
    if group.desired_capacity > group.min_size:
        return
    need = _need(view) if group.min_size else None
    has_surplus = need is not None and max(need, REDUNDANT) < group.min_size and not is_scheduled
    is_pinned = group.min_size == group.max_size
    is_excessive = need is not None and group.min_size >= LARGE and need <= group.min_size / 4
    role = Role.HOLDS if has_surplus and (is_pinned or is_excessive) else Role.EXPLAINS
    is_worth_lowering = has_surplus and (group.min_size > ONE_A_ZONE or role is Role.HOLDS)
    edits = [SetCapacity("minimum", max(need or 0, REDUNDANT))] if is_worth_lowering else []
    facts = {"minimum": group.min_size, "is_pinned": is_pinned, "need": need}
    yield finding(view, "asg.at-min", role, facts, edits=edits)


def _need(view: GroupView) -> int | None:
    """By the alarms' last figures. A simple or step policy has no target, so its threshold stands in."""
    needs = []
    for status in asking_for_less(or_empty(policy_statuses(view))):
        alarm, tracking = status.firing, status.policy.tracking
        target = tracking.target_value if tracking else alarm.threshold if alarm else 0
        if alarm and alarm.is_low and alarm.last_value is not None and target > 0:
            needs.append(math.ceil(view.group.desired_capacity * alarm.last_value / target))
    return max(needs, default=None)
