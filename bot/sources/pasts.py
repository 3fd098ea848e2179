"""Prometheus and the bot's own record, as one source of the past."""

import threading
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from bot.errors import StoreDown
from bot.sources.prometheus import SOURCE, Prometheus
from bot.sources.web import CallFailed
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.past import Past, Recalled, Span
from playbooks.model.unread import Gap, Unread

URGENT_SECONDS, LONGEST_SECONDS = 1, 30
SKIPPED_FOR_SECONDS = 60  # after it was too slow for an urgent reader
NEARLY_ALL = 0.95
_NO_SOURCE = Unread("the past", "neither --prometheus nor the bot's Redis (SCALEWHY_REDIS_URL) is set", Gap.NOT_SET_UP)
_NO_RECORD = Unread("the past", "only the bot records it, and its Redis (SCALEWHY_REDIS_URL) isn't set", Gap.NOT_SET_UP)


class OwnRecord(Protocol):
    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled: ...

    def named(self, cluster: str, name: str) -> list[Ref]: ...


class Pasts:
    def __init__(self, cluster: str, prometheus: Prometheus | None, record: OwnRecord | None) -> None:
        self._cluster, self.prometheus, self._record, self._skipped_until = cluster, prometheus, record, 0.0

    @property
    def own(self) -> "Pasts":
        """Without Prometheus, for work that looks at every target."""
        return Pasts(self._cluster, None, self._record)

    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        """The figures of whichever has more, with the causes that the bot found at the time."""
        own = self._record.recall(target, span, is_urgent=is_urgent) if self._record else Recalled()
        own_seconds = own.past.seconds if own.past else 0
        has_series = self.prometheus is not None and target.kind == kinds.HPA.name
        if not (has_series or self._record or is_urgent):
            return Recalled(None, [_NO_SOURCE if target.kind == kinds.HPA.name else _NO_RECORD])
        if self.prometheus is None or own_seconds >= NEARLY_ALL * (span.until - span.since).total_seconds():
            return own
        theirs = self._in_time(self.prometheus, target, span, is_urgent)
        is_longer = theirs.past is not None and theirs.past.seconds > own_seconds
        past = _with_causes(theirs.past, own.past) if theirs.past and is_longer else own.past
        return Recalled(past, [*own.gaps, *theirs.gaps])

    def named(self, name: str, span: Span) -> Sequence[Ref]:
        """A search that fails finds nothing, and its caller then tells why the target itself wasn't found."""
        found: set[Ref] = set()
        with suppress(StoreDown):
            found.update(self._record.named(self._cluster, name) if self._record else ())
        with suppress(CallFailed):
            found.update(self.prometheus.named(name, span) if self.prometheus else ())
        return sorted(found)

    def _in_time(self, prometheus: Prometheus, target: Ref, span: Span, is_urgent: bool) -> Recalled:
        seconds, result = URGENT_SECONDS if is_urgent else LONGEST_SECONDS, list[Recalled]()
        if not is_urgent or time.monotonic() >= self._skipped_until:
            reader = threading.Thread(target=lambda: result.append(prometheus.recall(target, span)), daemon=True)
            reader.start()
            reader.join(seconds)
            self._skipped_until = 0 if result else time.monotonic() + SKIPPED_FOR_SECONDS
        late = Unread(SOURCE, f"it gave no answer within {seconds} s", Gap.UNREACHABLE)
        return result[0] if result else Recalled(None, [late])


def _with_causes(past: Past, own: Past | None) -> Past:
    for start, length, cause in zip(own.times, own.lengths, own.causes, strict=True) if own else ():
        for at in range(bisect_left(past.times, start), bisect_left(past.times, start + length)):
            past.causes[at] = cause
    return past
