"""When a digest is due: a cron expression in a time zone."""

from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

WEEKDAY_MORNINGS = "0 9 * * MON-FRI"


def checked_cron(written: str) -> str:
    cron = " ".join(written.upper().split())
    try:
        if len(cron.split()) != 5:
            raise CronSimError("it takes five fields")
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        reason = str(error).lower() or "it never comes"
        raise ValueError(f'not a schedule such as "{WEEKDAY_MORNINGS}": {reason}') from None
    return cron


def checked_timezone(written: str) -> str:
    zones, wanted = _zones(), written.strip().lower()
    if wanted in zones:
        return zones[wanted]
    near = [each for each in zones if each.endswith(f"/{wanted}")] or get_close_matches(wanted, zones, 1)
    raise ValueError(f"not a time zone such as {zones[near[0]] if near else 'Europe/Berlin'}")


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


@dataclass(frozen=True)
class Schedule:
    """A fixed time that the clocks skip comes just after the change, and one that they repeat comes once."""

    cron: str
    timezone: str

    def next_after(self, time: datetime) -> datetime:
        # Compared in UTC: within a repeated hour, the next local time may be past.
        coming = (each.astimezone(UTC) for each in CronSim(self.cron, time.astimezone(ZoneInfo(self.timezone))))
        return next(each for each in coming if each > time)

    def __str__(self) -> str:
        told = CronSim(self.cron, datetime.now(UTC)).explain()
        return f"{told[0].lower()}{told[1:]} ({self.timezone})"
