"""The answer to a "what if", whichever front shows it."""

from dataclasses import dataclass

from playbooks.model import Ref, Unread
from playbooks.model.place import Place
from playbooks.model.report import MetricLine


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


class Unanswerable(Exception):
    """The question can't be put to this target. The message is one line that names the cause."""

    def __init__(self, message: str, *, is_outage: bool = False) -> None:
        super().__init__(message)
        self.is_outage = is_outage
