"""The AWS CLI's saved output behind a World. A read that wasn't saved is unread, not empty."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar

from bot.sources.aws_replies import READS, UndecodedRecord, all_or_unread, try_records_in
from bot.sources.decode import Document
from bot.sources.files.times import with_reckonable_times
from playbooks.model.aws.groups import Group, Membership, PooledInstance
from playbooks.model.aws.machines import Console, Instance, InstanceType, Nodegroup, TemplateVersion
from playbooks.model.aws.scaling import Attribute
from playbooks.model.unread import Gap, Unread

T = TypeVar("T")
# Saved one at a time, so that one says nothing about another.
_SINGLY = (Group, Membership, Console, Instance, InstanceType, Nodegroup, TemplateVersion)


class FileAccount:
    def __init__(self) -> None:
        self._saved: dict[type, list[Any]] = {}
        self._undecoded: dict[type, list[UndecodedRecord]] = {}

    def add(self, reply: Document) -> list[str]:
        """Gives a complaint for each record that can't be decoded."""
        complaints = []
        for record in (each for each in READS if _is_reply_of(each, reply)):
            saved = self._saved.setdefault(record, [])
            for each in try_records_in(reply, record):
                if isinstance(each, UndecodedRecord):
                    self._undecoded.setdefault(record, []).append(each)
                    complaints.append(f"{(each.key or READS[record].label)[:300]}: {each.reason}")
                else:
                    saved.append(with_reckonable_times(each))
        return complaints

    @property
    def has_records(self) -> bool:
        return any(self._saved.values())

    @property
    def saved_at(self) -> datetime | None:
        """A console's output is stamped as it is fetched."""
        return max(filter(None, (each.timestamp for each in self._saved.get(Console, ()))), default=None)

    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        saved: list[Any] | None = self._memberships() if record is Membership else self._saved.get(record)
        # A warm pool's and a target group's replies don't say whose they are.
        is_unkeyed = not keys or record in (PooledInstance, Attribute)
        found = {repr(each): each for each in saved or () if is_unkeyed or set(keys).intersection(each.keys)}
        if record in _SINGLY:
            found = {each.keys[0]: each for each in found.values()}  # of two snapshots, the later file's
        undecoded = self._undecoded.get(record, [])
        if record is Membership and not found:  # the instance may be in a group that can't be decoded
            undecoded = [UndecodedRecord(None, each.reason) for each in (*undecoded, *self._undecoded.get(Group, ()))]
        read = all_or_unread(record, [*found.values(), *undecoded], () if is_unkeyed else keys)
        if not read and (saved is None or record in _SINGLY):
            return Unread(READS[record].label, "not in these files", Gap.NOT_SAVED)
        return read

    def _memberships(self) -> list[Membership]:
        groups = self._saved.get(Group, ())
        implied = (Membership(each.instance_id, group.name) for group in groups for each in group.instances)
        return [*self._saved.get(Membership, ()), *implied]


def _is_reply_of(record: type, reply: Document) -> bool:
    if record is Console:
        return "InstanceId" in reply and reply.keys() <= {"InstanceId", "Output", "Timestamp", "ResponseMetadata"}
    if record is PooledInstance:
        return "WarmPoolConfiguration" in reply and "AutoScalingGroupName" not in reply
    value = reply.get(READS[record].reply_key)
    if record is Nodegroup:
        return isinstance(value, dict) and "nodegroupName" in value
    is_reply = isinstance(value, list) and all(isinstance(each, dict) for each in value)
    return is_reply and (record is not Attribute or "deregistration_delay" in str(value))
