"""Each target's samples, and which targets are still worth sampling. Both are bounded."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import msgspec

from bot.store.link import Link, decoded, key_of, opened
from bot.store.pasts import LATEST, record_key
from playbooks.model.history import SAMPLE_VERSION, Sample
from playbooks.model.kinds import Ref

MOST_SAMPLES = 360
HISTORY_LIFE = timedelta(days=14)
MOST_RECENT = 25
RECENT_FOR = timedelta(hours=1)


class History:
    def __init__(self, link: Link) -> None:
        self._link = link

    def samples(self, target: Ref) -> list[Sample]:
        """Oldest first. The newest may be the one that goes with the record."""
        with self._link() as redis, redis.pipeline(transaction=False) as pipe:
            listed, recorded = pipe.lrange(_key(target), 0, -1).hget(record_key(target), LATEST).execute()
        found, last = (
            [decoded(each, Sample, SAMPLE_VERSION) for each in listed],
            opened(recorded, Sample, SAMPLE_VERSION),
        )
        return [*found, last] if last and (not found or last.at > found[-1].at) else found

    def latest(self, targets: Sequence[Ref]) -> list[Sample | None]:
        with self._link() as redis, redis.pipeline(transaction=False) as pipe:
            for target in targets:
                pipe.lindex(_key(target), -1).hget(record_key(target), LATEST)
            found = [opened(each, Sample, SAMPLE_VERSION) for each in pipe.execute()]
        pairs = zip(found[::2], found[1::2], strict=True)
        return [max(filter(None, pair), key=lambda each: each.at, default=None) for pair in pairs]

    def add(self, samples: Mapping[Ref, Sample]) -> None:
        with self._link() as redis, redis.pipeline() as pipe:
            for target, sample in samples.items():
                pipe.rpush(_key(target), msgspec.json.encode(sample))
                pipe.ltrim(_key(target), -MOST_SAMPLES, -1).expire(_key(target), HISTORY_LIFE)
            pipe.execute()

    def note_asked(self, target: Ref, now: datetime) -> None:
        key = key_of(target.cluster, "asked")
        with self._link() as redis, redis.pipeline() as pipe:
            pipe.zadd(key, {msgspec.json.encode(target): now.timestamp()})
            pipe.zremrangebyrank(key, 0, -MOST_RECENT - 1).expire(key, RECENT_FOR).execute()

    def recently_asked(self, cluster: str, now: datetime) -> dict[Ref, datetime]:
        since = (now - RECENT_FOR).timestamp()
        with self._link() as redis:
            found = redis.zrangebyscore(key_of(cluster, "asked"), since, "+inf", withscores=True)
        return {msgspec.json.decode(each, type=Ref): datetime.fromtimestamp(at, UTC) for each, at in found}


def _key(target: Ref) -> str:
    return key_of(target.cluster, "history", target)
