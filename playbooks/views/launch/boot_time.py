"""How long a group's instances take to come up, and what a timer should allow for that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.views.launch.attempts import Attempt

BOOTS_MEASURED = 5
AFTER_THE_SCRIPT_SECONDS = 240
MARGIN = 1.5
MARGIN_OF_A_GUESS = 2


@dataclass(frozen=True)
class BootTime:
    seconds: int
    instance_id: str
    is_guess: bool  # that instance was still booting at `seconds`

    @property
    def with_margin(self) -> int:
        return math.ceil(self.seconds * (MARGIN_OF_A_GUESS if self.is_guess else MARGIN) / 60) * 60


def measured(attempts: Sequence[Attempt]) -> BootTime | None:
    """The slowest of the latest nodes that came up."""
    boots = [(seconds, each.instance_id) for each in attempts if (seconds := each.boot_seconds)][:BOOTS_MEASURED]
    return BootTime(math.ceil(max(boots)[0]), max(boots)[1], is_guess=False) if boots else None


def more_time_would_do(attempts: Sequence[Attempt], cut_short: Sequence[Attempt]) -> BootTime | None:
    """The only evidence that counts: a node that took longer and came up, or a boot log still making progress."""
    if not cut_short or ((log := cut_short[0].log) and (log.error or log.is_retrying)):
        return None
    if log and log.finished_at is not None and (cut_short[0].age or 0) > log.finished_at + AFTER_THE_SCRIPT_SECONDS:
        return None  # it had long finished booting
    allowed = max(each.age or 0 for each in cut_short)
    if (boot := measured(attempts)) and boot.seconds > allowed:
        return boot
    progressing = next((each for each in cut_short[:3] if each.was_progressing), None)
    return BootTime(math.ceil(allowed), progressing.instance_id, is_guess=True) if progressing else None
