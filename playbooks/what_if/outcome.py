"""The answer to a "what if", whichever front shows it."""

from dataclasses import dataclass

from playbooks import wording
from playbooks.model import Ref, Unread
from playbooks.model.fix import Fix
from playbooks.model.place import Place
from playbooks.model.report import MetricLine
from playbooks.views.workload.backtest import Backtest


@dataclass(frozen=True)
class Outcome:
    target: Ref
    headline: str
    changes: tuple[str, ...]  # "memory target: 80% → 90%"
    metrics: tuple[MetricLine, ...]  # the first pass after the change
    remarks: tuple[str, ...]
    replicas_now: int | None
    replicas_after: int | None  # where the count comes to rest; None if that hangs on what wasn't read
    within_seconds: int | None  # None if the count stays, or waits for a rollout
    unread: tuple[Unread, ...]
    place: Place
    nodes_going: tuple[str, ...] | None = None  # for a NodePool
    fixes: tuple[Fix, ...] = ()  # those of its changes that can be proposed
    backtest: Backtest | str | None = None  # or why there is none, if one was asked for

    @property
    def of_the_past(self) -> tuple[str, ...]:
        tried = self.backtest
        if not isinstance(tried, Backtest):
            return (f"No backtest: {tried}.",) if tried else ()
        before, after = tried.before, tried.after
        return (
            tried.told(f"Over the {wording.span(tried.seconds)} on record"),
            *filter(None, [tried.caveat]),
            f"It would have rescaled {after.rescales} times (it did {before.rescales}), and spent "
            f"{after.minutes_at_max:,.0f} minutes at its maximum (it spent {before.minutes_at_max:,.0f}).",
            f"That assumes that {wording.names(tried.assumptions, 8)}.",
        )


class Unanswerable(Exception):
    """The question can't be put to this target. The message is one line that names the cause."""

    def __init__(self, message: str, *, is_outage: bool = False) -> None:
        super().__init__(message)
        self.is_outage = is_outage
