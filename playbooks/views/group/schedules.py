"""When a group's scheduled actions run."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from playbooks.model import or_empty
from playbooks.model.aws.scaling import ScheduledAction
from playbooks.views.group.view import GroupView


def upcoming(view: GroupView) -> list[tuple[datetime, ScheduledAction]]:
    """Soonest first."""
    actions = or_empty(view.world.account.scheduled_actions(view.group.name))
    runs = [(time, action) for action in actions if (time := _next_run(action, view.world.now))]
    return sorted(runs, key=lambda run: (run[0], run[1].name))


def lowers(view: GroupView, action: ScheduledAction) -> bool:
    group = view.group
    minimum = group.min_size if action.min_size is None else action.min_size
    sizes = [max(size, minimum) for size in (action.desired_capacity, action.max_size) if size is not None]
    return minimum < group.min_size == group.desired_capacity or any(size < group.desired_capacity for size in sizes)


def _next_run(action: ScheduledAction, now: datetime) -> datetime | None:
    time = action.start_time
    if time is None or time <= now:
        try:
            time = next(CronSim(action.recurrence, now.astimezone(ZoneInfo(action.time_zone)))).astimezone(UTC)
        except (CronSimError, KeyError, OSError, StopIteration, ValueError):
            return None
    return None if action.end_time and time > action.end_time else time
