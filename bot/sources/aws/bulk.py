"""An account for a scan: one list of what can be listed, and the rest a few groups at a time."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from bot.sources.sharing import Sharing
from playbooks.model.account import AccountSource
from playbooks.model.aws.groups import Group, Membership, ids
from playbooks.model.aws.history import Activity, Refresh
from playbooks.model.aws.machines import Instance
from playbooks.model.aws.scaling import Policy, ScheduledAction
from playbooks.model.unread import Unread, or_empty

T = TypeVar("T")
READERS = 3  # Auto Scaling throttles a whole account, and the autoscaler shares its allowance
_LISTED = (Group, Policy, ScheduledAction)
_OF_EVERY_GROUP = (Activity, Refresh)


class BulkAccount:
    def __init__(self, live: AccountSource) -> None:
        self._live, self._reads = live, Sharing(keeps=True)

    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        if record is Group and not keys:
            return self._reads.once("read ahead", self._groups_reading_ahead)
        if record in _LISTED or record in (Membership, Instance):
            index = self._reads.once(record.__name__, lambda: self._index(record))
            if isinstance(index, Unread):
                return index
            if record in _LISTED or all(key in index for key in keys):
                return [each for key in keys for each in index.get(key, ())]
            if record is Membership:
                return []  # in no group, or in a warm pool, which no node is
        return self._reads.once((record, *keys), lambda: self._live.find(record, keys))

    def _groups(self) -> Sequence[Group] | Unread:
        return self._reads.once("groups", lambda: self._live.find(Group, ()))

    def _groups_reading_ahead(self) -> Sequence[Any] | Unread:
        """Whoever lists them all will ask about each, and can read the cluster meanwhile."""
        groups = self._groups()
        reads: list[tuple[type, list[str]]] = [(record, [""]) for record in (Policy, ScheduledAction)]
        reads += [(Instance, [])]
        reads += [(record, [group.name]) for group in or_empty(groups) for record in _OF_EVERY_GROUP]
        pending = iter(reads)
        for _ in range(READERS if or_empty(groups) else 0):
            threading.Thread(target=self._read_ahead, args=(pending,), name="aws-reader", daemon=True).start()
        return groups

    def _read_ahead(self, pending: Iterator[tuple[type, list[str]]]) -> None:
        for record, keys in pending:
            self.find(record, keys)

    def _index(self, record: type) -> dict[str, list[Any]] | Unread:
        groups = self._groups()
        if isinstance(groups, Unread):
            return groups
        members = [Membership(name, group.name) for group in groups for name in ids(group.instances)]
        found: Sequence[Any] | Unread = groups if record is Group else members
        if record is Instance:
            found = self._live.find(Instance, [each.instance_id for each in members]) if members else []
        elif record in (Policy, ScheduledAction):
            found = self._live.find(record, ())
        if isinstance(found, Unread):
            return found
        index = defaultdict(list)
        for each in found:
            index[each.keys[0]].append(each)
        return index
