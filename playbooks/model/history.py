"""What earlier looks at a target saw."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from playbooks.model.report import Verdict

SAMPLE_VERSION = 1
LONGEST_GAP = timedelta(seconds=150)  # between samples that count as one run
LONGEST_PAUSE = timedelta(minutes=11)  # between two looks that keep a promise standing
LONGEST_ABSENCE = timedelta(days=8)  # a weekly digest's looks still tell of one hold


class Promise(Struct, frozen=True):
    """An answer said that this wait would be over by then."""

    code: str
    by: datetime
    made_at: datetime


class Sample(Struct, frozen=True, kw_only=True):
    version: int = SAMPLE_VERSION
    at: datetime
    verdict: Verdict
    size: int | None = None  # replicas, nodes or instances
    wanted: int | None = None  # the replicas that the metrics ask for
    metric: str = ""  # the one that decides
    unit: str = ""
    value: float | None = None
    threshold: float | None = None  # the highest value at which a replica would go
    held_since: datetime | None = None
    code: str = ""  # of the first finding
    promise: Promise | None = None  # the first of an unbroken wait at this size


def held_since(now: Sample, previous: Sample | None, rescaled: datetime | None = None) -> datetime | None:
    """Carried from sample to sample, so that it outlives the old ones. A look that couldn't tell ends nothing."""
    carried = None
    if previous and now.at - previous.at <= LONGEST_ABSENCE:
        has_shrunk = now.size is not None and now.size < (previous.size or 0)
        has_moved_unseen = rescaled and rescaled > previous.at and now.at - previous.at > LONGEST_GAP
        carried = None if has_shrunk or has_moved_unseen else previous.held_since
    if now.verdict is Verdict.HELD:
        return carried or now.at
    return carried if now.verdict is Verdict.UNKNOWN else None


def standing_promise(
    previous: Sample | None, size: int | None, codes: Collection[str], now: datetime
) -> Promise | None:
    """That of the last look, if that was a moment ago and found the same wait at the same size."""
    if previous is None or previous.promise is None or now - previous.at > LONGEST_PAUSE:
        return None
    return previous.promise if previous.size == size and previous.promise.code in codes else None


def wanted_since(samples: Sequence[Sample], wanted: int, now: datetime) -> datetime | None:
    """The start of the unbroken run of samples, up to now, in which the metrics asked for no more than this."""
    start = None
    for sample in reversed(samples):
        if (
            sample.wanted is None
            or sample.wanted > wanted
            or not timedelta() <= (start or now) - sample.at <= LONGEST_GAP
        ):
            break
        start = sample.at
    return start
