"""The bot's own record of every target. Six hours of one target are one compressed chunk of columns."""

import re
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate, zip_longest
from typing import TypeVar

import msgspec
from msgspec import Struct

from bot.errors import BadInput, StoreDown
from bot.store.link import Link, Versioned, key_of
from playbooks.history.recording import Point, Setup
from playbooks.model.history import Sample
from playbooks.model.kinds import Ref
from playbooks.model.past import Cause, Past, Recalled, Signal, Span, Track, lengths_of
from playbooks.model.unread import Gap, Unread

RECORD_VERSION = 1
RECORD_LIFE = timedelta(days=14)
CHUNK_SECONDS = 6 * 3600
CHUNKS_KEPT = int(RECORD_LIFE.total_seconds()) // CHUNK_SECONDS + 1
LATEST = "latest"  # the field with the newest sample
SOURCE = "scalewhy's own record"
T = TypeVar("T")


class Chunk(Struct):
    """Each setup and cause is stored once, and columns of like figures compress well."""

    version: int = RECORD_VERSION
    pauses: list[int] = []  # the minutes since the point before, or since the chunk's start
    sizes: list[int | None] = []
    setups: list[Setup] = []
    setup_at: list[int] = []
    causes: list[Cause] = []
    cause_at: list[int] = []
    loads: list[list[int | None]] = []  # a column for each place among a setup's targets

    def add(self, minute: int, point: Point) -> None:
        if self.pauses and minute <= sum(self.pauses):
            return  # another replica was first, or the clock was put back
        self.loads += ([None] * len(self.pauses) for _ in range(len(point.loads) - len(self.loads)))
        for column, load in zip_longest(self.loads, point.loads):
            column.append(None if load is None else _packed(load))
        self.pauses.append(minute - sum(self.pauses))
        self.sizes.append(point.size)
        self.setup_at.append(_place(self.setups, point.setup))
        # A headline's figures change at each look, so an unbroken run keeps its first.
        last = self.causes[self.cause_at[-1]] if self.cause_at else point.cause
        is_same = (last.verdict, last.code) == (point.cause.verdict, point.cause.code)
        self.cause_at.append(_place(self.causes, last if is_same else point.cause))

    def encoded(self) -> bytes:
        return zlib.compress(msgspec.msgpack.encode(self))


class Record:
    def __init__(self, link: Link) -> None:
        self._link = link

    def add(self, now: datetime, points: Mapping[Ref, tuple[Point, Sample]]) -> None:
        number, seconds = divmod(int(now.timestamp()), CHUNK_SECONDS)
        with self._link() as redis, redis.pipeline(transaction=False) as pipe:
            for target in points:
                pipe.hget(record_key(target), number)
            for (target, (point, sample)), stored in zip(points.items(), pipe.execute(), strict=True):
                chunk, key = _opened(stored) if stored else Chunk(), record_key(target)
                chunk.add(seconds // 60, point)
                pipe.hset(key, mapping={number: chunk.encoded(), LATEST: msgspec.json.encode(sample)})
                if not stored:
                    pipe.hdel(key, *range(number - 2 * CHUNKS_KEPT, number - CHUNKS_KEPT + 1))
                    pipe.expire(key, (CHUNKS_KEPT + 1) * CHUNK_SECONDS)
            pipe.execute()

    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        first, last = (each // CHUNK_SECONDS for each in span.seconds)
        try:
            with self._link() as redis:
                stored = redis.hmget(record_key(target), numbers := range(first, last + 1))
        except StoreDown as error:
            return Recalled(None, [Unread(SOURCE, str(error).removesuffix("."), Gap.UNREACHABLE)])
        chunks = [(number * CHUNK_SECONDS, _opened(data)) for number, data in zip(numbers, stored, strict=True) if data]
        return Recalled(_as_past(chunks).within(span) if chunks else None)

    def named(self, cluster: str, name: str) -> list[Ref]:
        pattern = key_of(cluster, "record", "*/") + re.sub(r"([*?\[\]\\])", r"\\\1", name)
        with self._link() as redis:
            keys = [key.decode().split(":", 3)[3] for key in redis.scan_iter(pattern, count=5000)]
        return sorted(ref for key in keys if (ref := Ref(cluster, *key.split("/", 2))).name == name)


def record_key(target: Ref) -> str:
    return key_of(target.cluster, "record", f"{target.kind}/{target.namespace}/{target.name}")


def _opened(data: bytes) -> Chunk:
    packed = zlib.decompress(data)
    if (version := msgspec.msgpack.decode(packed, type=Versioned).version) > RECORD_VERSION:
        raise BadInput(f"That record has format {version}, from a newer scalewhy than this one.")
    return msgspec.msgpack.decode(packed, type=Chunk)


def _as_past(chunks: Sequence[tuple[int, Chunk]]) -> Past:
    times = [start + 60 * minute for start, chunk in chunks for minute in accumulate(chunk.pauses)]
    setups = [chunk.setups[at] for _, chunk in chunks for at in chunk.setup_at]
    signals = dict.fromkeys(signal for _, chunk in chunks for setup in chunk.setups for signal, _ in setup.targets)
    return Past(
        SOURCE,
        times,
        lengths_of(times, (each.step for each in setups)),
        [size for _, chunk in chunks for size in chunk.sizes],
        [each.minimum for each in setups],
        [each.maximum for each in setups],
        [chunk.causes[at] for _, chunk in chunks for at in chunk.cause_at],
        [_track(signal, [chunk for _, chunk in chunks]) for signal in signals],
    )


def _track(signal: Signal, chunks: Sequence[Chunk]) -> Track:
    track = Track(signal, [], [])
    for chunk in chunks:
        places = [
            next(((chunk.loads[at], target) for at, (own, target) in enumerate(each.targets) if own == signal), None)
            for each in chunk.setups
        ]
        for point, place in enumerate(map(places.__getitem__, chunk.setup_at)):
            packed = place[0][point] if place else None
            track.targets.append(place[1] if place else None)
            track.loads.append(None if packed is None else _unpacked(packed))
    return track


def _place(known: list[T], item: T) -> int:
    if item not in known:
        known.append(item)
    return known.index(item)


def _packed(load: float) -> int:
    """Three significant digits, with a thousand added for each power of ten."""
    exponent = max(0, len(str(int(max(0, load)))) - 3)
    digits = int(max(0, load)) if not exponent else round(load / 10**exponent)
    return 1000 * exponent + digits if digits < 1000 else 1000 * (exponent + 1) + 100


def _unpacked(packed: int) -> int:
    return int(packed % 1000 * 10 ** (packed // 1000))
