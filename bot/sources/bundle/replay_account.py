"""A bundle's AWS reads behind a World."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from bot.sources.aws_replies import READS
from bot.sources.bundle import queries
from bot.sources.bundle.manifest import Query
from bot.sources.bundle.replay import lacking
from playbooks.model.aws.groups import Group, Membership
from playbooks.model.unread import Unread

T = TypeVar("T")


class ReplayAccount:
    def __init__(self, reads: Mapping[Query, Any], *, is_partial: bool) -> None:
        self._reads = reads
        self._is_partial = is_partial

    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        if (query := queries.of_records(record, tuple(keys))) in self._reads:
            return cast(Sequence[T] | Unread, self._reads[query])
        parts = [self._with_key(record, key) for key in dict.fromkeys(keys)]
        if not parts or None in parts:
            return lacking(READS[record].label)
        return [each for part in parts for each in part or ()]

    def _with_key(self, record: type, key: str) -> list[Any] | None:
        """None where no read would have shown them."""
        for keys, found in self._made(record):
            if not keys or key in keys:
                matching = found if keys == (key,) else [each for each in found if key in each.keys]
                if matching or not self._is_partial:
                    return matching
        groups = (group for _, found in self._made(Group) for group in found) if record is Membership else ()
        return next(([Membership(key, group.name)] for group in groups if group.member(key)), None)

    def _made(self, record: type) -> list[tuple[tuple[str, ...], list[Any]]]:
        call = queries.CALLS[record]
        return [(q.keys, found) for q, found in self._reads.items() if q.call == call and isinstance(found, list)]
