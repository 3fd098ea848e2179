"""What a controller's log shows: the lines about one object, and the errors that it keeps repeating."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from playbooks.model.autoscaler_reports import LogLine

REPEATS = 3
MOST_REMEMBERED = 12_000  # lines, since each loop writes much the same ones
STILL_FAILING = timedelta(minutes=5)
_WORD = re.compile(r"[\w./-]*\w")
# Cluster Autoscaler writes these only once its loop is past everything that can make it return early.
_GOT_THROUGH = re.compile(
    r"No unschedulable pods|Calculating unneeded nodes|Scale down status|Starting scale down|is unneeded since"
    r"|was unneeded for|Final scale-up plan|No expansion options|Scale-up: setting|Scale-down: removing"
)
# It ends its loop at these too, though they aren't logged as errors.
_RETURNS_EARLY = re.compile(
    r"skipping (the )?iteration|Cluster is not ready for autoscaling|Cluster has no (ready )?nodes"
)
# It carries on after these.
_HARMLESS = re.compile(
    r"DescribeNodegroup|managed nodegroup|event\.go|status configmap|AutoscalingStatusProcessor"
    r"|Failed to (parse pod|set pod scale up delay)|Couldn't find node group for|couldn't get resource list",
    re.IGNORECASE,
)


class Repeated(NamedTuple):
    latest: LogLine
    times: int
    since: datetime


def mentions(text: str, name: str) -> bool:
    """As a whole word, so that node-1 isn't found in node-10."""
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text))


def by_word(log: Sequence[LogLine]) -> dict[str, list[LogLine]]:
    """Lets each node of a scan find its lines without a search. They keep the log's order."""
    found = defaultdict(list)
    for line in log:
        for word in _words_of(line.text):
            found[word].append(line)
    return found


@lru_cache(MOST_REMEMBERED)
def _words_of(text: str) -> tuple[str, ...]:
    return tuple(set(_WORD.findall(text.partition("] ")[2])))


def repeated_error(lines: Iterable[LogLine], now: datetime) -> Repeated | None:
    """The error that was repeated last, if it still is. Ids and figures may differ between its repeats."""
    alike = defaultdict(list)
    for line in (each for each in lines if each.is_error):
        alike[line.origin, re.sub(r"\S*\d\S*", "", line.message)[:60]].append(line)
    repeats = [
        Repeated(same[-1], len(same), same[0].time)
        for same in alike.values()
        if len({line.time for line in same}) >= REPEATS and now - same[-1].time <= STILL_FAILING
    ]
    # The main loop's own error says which step failed, and includes the cause.
    return max(repeats, key=lambda e: (e.latest.origin == "static_autoscaler.go", e.latest.time), default=None)


def loop_error(log: Sequence[LogLine], now: datetime) -> Repeated | None:
    """An error that Cluster Autoscaler has repeated since its loop last got through."""
    last = next((at for at in reversed(range(len(log))) if _GOT_THROUGH.search(log[at].text)), -1)
    since = (line for line in log[last + 1 :] if not _HARMLESS.search(line.text))
    return repeated_error((replace(e, is_error=True) if _RETURNS_EARLY.search(e.text) else e for e in since), now)


def last_loop_at(log: Sequence[LogLine]) -> datetime | None:
    return next((line.time for line in reversed(log) if _GOT_THROUGH.search(line.text)), None)
