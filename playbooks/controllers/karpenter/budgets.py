"""A NodePool's disruption budgets. Upstream: apis/v1/nodepool.go and controllers/disruption/helpers.go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from playbooks.model.durations import parse_duration
from playbooks.model.karpenter import Budget

EMPTY, DRIFTED, UNDERUTILIZED = "Empty", "Drifted", "Underutilized"
LOOK_AHEAD = timedelta(days=8)
_STEP = timedelta(minutes=30)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Allowance:
    """How many of a pool's nodes may be disrupted for one reason."""

    budgets: Sequence[Budget]
    members: int
    disrupted: int  # those that are unready or leaving
    now: datetime

    @classmethod
    def of(cls, budgets: Sequence[Budget], reason: str, members: int, disrupted: int, now: datetime) -> "Allowance":
        return cls([each for each in budgets if not each.reasons or reason in each.reasons], members, disrupted, now)

    def allowed_by(self, budget: Budget) -> int:
        written = str(budget.nodes)
        number = int(written.removesuffix("%")) if written.removesuffix("%").isdecimal() else 0
        return math.ceil(max(1, self.members) * number / 100) if written.endswith("%") else number

    @property
    def tightest(self) -> Budget | None:
        active = (each for each in self.budgets if _window_end(each, self.now) != self.now)
        return min(active, key=self.allowed_by, default=None)

    @property
    def left(self) -> int:
        return max(0, self.allowed_by(self.tightest) - self.disrupted) if self.tightest else max(1, self.members)

    @property
    def opens_at(self) -> datetime | None:
        """When no budget that is used up applies any more. One window may open as another closes."""
        spent, time = [each for each in self.budgets if self.allowed_by(each) <= self.disrupted], self.now
        while time < self.now + LOOK_AHEAD:
            ends = [_window_end(each, time) for each in spent]
            if None in ends:
                return None
            if (latest := max(filter(None, ends), default=time)) == time:
                return time
            time = latest
        return None

    def was_open_since(self, time: datetime) -> bool:
        """Going by the schedules alone, at each half hour."""
        steps = range(1, min(self.now - time, LOOK_AHEAD) // _STEP + 1)
        return any(replace(self, disrupted=0, now=self.now - step * _STEP).left for step in steps)

    @property
    def opened_at(self) -> datetime | None:
        """When the latest scheduled budget of 0 stopped applying."""
        closing = (each for each in self.budgets if each.schedule and not self.allowed_by(each))
        return max(filter(None, (_latest_window_end(each, self.now) for each in closing)), default=None)


def _window_end(budget: Budget, time: datetime) -> datetime | None:
    """`time` itself where the budget isn't active then, and None where it always is. Schedules are in UTC."""
    end = _latest_window_end(budget, time) if budget.schedule else None
    return max(time, end) if end else None


def _latest_window_end(budget: Budget, time: datetime) -> datetime | None:
    try:
        schedule = _SHORTHANDS.get(budget.schedule, budget.schedule).replace("?", "*")
        began = next(CronSim(schedule, time.astimezone(UTC) + timedelta(seconds=1), reverse=True))
        return began + parse_duration(budget.duration or "0s")
    except (CronSimError, OverflowError, StopIteration, ValueError):
        return None  # Karpenter too takes that for a budget of 0
