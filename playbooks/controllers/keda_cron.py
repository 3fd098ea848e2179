"""KEDA's cron trigger. Upstream: pkg/scalers/cron_scaler.go in kedacore/keda."""

from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from playbooks.model.keda import Trigger

MOST_ENDS = 400  # that pass without closing the window, before it counts as always open


class Window(NamedTuple):
    start: str
    end: str
    replicas: int
    is_open: bool
    closes_at: datetime | None  # None for one that is closed, or never closes
    outlasts_an_end: bool


def window_of(trigger: Trigger, now: datetime) -> Window | None:
    """None for another kind of trigger, or for one whose schedule can't be read."""
    if trigger.type != "cron":
        return None
    try:
        start, end = (str(trigger.metadata[key]) for key in ("start", "end"))
        replicas, time = (
            int(trigger.metadata["desiredReplicas"]),
            now.astimezone(ZoneInfo(trigger.metadata["timezone"])),
        )
        # It keeps no state. It is active whenever the next end comes no later than the next start.
        for ends in range(MOST_ENDS):
            next_start, next_end = (next(CronSim(each.replace("?", "*"), time)) for each in (start, end))
            if next_start < next_end:
                return Window(start, end, replicas, ends > 0, time.astimezone(UTC) if ends else None, ends > 1)
            time = next_end
    except (CronSimError, KeyError, OSError, StopIteration, TypeError, ValueError):
        return None
    return Window(start, end, replicas, is_open=True, closes_at=None, outlasts_an_end=True)
