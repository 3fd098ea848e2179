"""Targeted reads of an account for one question."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from bot.sources.aws.api import AwsApi, AwsError, NoAnswer
from bot.sources.aws_replies import READS, all_or_unread, try_records_in
from bot.sources.decode import MALFORMED
from playbooks.model.aws.groups import Group, Membership
from playbooks.model.aws.history import Activity
from playbooks.model.aws.machines import Console, Instance, InstanceType, Nodegroup, TemplateVersion
from playbooks.model.aws.scaling import Alarm, Attribute
from playbooks.model.unread import Gap, Unread

T = TypeVar("T")
MOST_ACTIVITIES = 500  # AWS keeps six weeks of them, the unfinished and the newest first
BATCH, FILTER_BATCH = 50, 200
_ABSENT = ("InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed", "ResourceNotFoundException")
_BAD_CREDENTIALS = (
    "InvalidClientTokenId",
    "AuthFailure",
    "ExpiredToken",
    "UnrecognizedClient",
    "SignatureDoesNotMatch",
)


class LiveAccount:
    def __init__(self, api: AwsApi) -> None:
        self._api = api
        self._outages: dict[str, Unread] = {}

    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        read = READS[record]
        if outage := self._outages.get(read.service):
            return replace(outage, source=read.label)  # one timeout a service and question is enough
        try:
            pages = self._pages(record, keys)
            return all_or_unread(record, [each for page in pages for each in try_records_in(page, record, *keys[:1])])
        except NoAnswer as error:
            return self._outages.setdefault(read.service, Unread(read.label, str(error), Gap.UNREACHABLE))
        except AwsError as error:
            return [] if error.code in _ABSENT else Unread(read.label, *_refusal(error))
        except MALFORMED as error:
            return Unread(read.label, f"AWS gave an answer that can't be read: {error}", Gap.FAILED)

    def _pages(self, record: type, keys: Sequence[str]) -> Iterator[dict[str, Any]]:
        read, most = READS[record], MOST_ACTIVITIES if record is Activity else None
        batch = FILTER_BATCH if record is Instance else BATCH
        for start in range(0, len(keys) or 1, batch):
            parameters = _parameters(record, list(keys[start : start + batch]))
            try:
                yield from self._api.pages(read.service, read.operation, most, **parameters)
            except AwsError as error:
                if not (record is Console and error.code == "UnsupportedOperation"):
                    raise
                # Only Nitro gives the live output; the rest have a snapshot.
                yield from self._api.pages(read.service, read.operation, InstanceId=keys[0])


def _parameters(record: type, keys: list[str]) -> dict[str, Any]:
    if not keys:
        return {"MaxRecords": 100}
    first, _, second = keys[0].partition(" ")
    by_record: dict[type, dict[str, Any]] = {
        Group: {"AutoScalingGroupNames": keys},
        Membership: {"InstanceIds": keys},
        Alarm: {"AlarmNames": keys},
        # Unlike InstanceIds, a filter is no error for an instance that EC2 has forgotten.
        Instance: {"Filters": [{"Name": "instance-id", "Values": keys}]},
        Console: {"InstanceId": keys[0], "Latest": True},
        TemplateVersion: {"LaunchTemplateId": first, "Versions": [second]},
        InstanceType: {"InstanceTypes": keys},
        Attribute: {"TargetGroupArn": keys[0]},
        Nodegroup: {"clusterName": first, "nodegroupName": second},
    }
    return by_record.get(record, {"AutoScalingGroupName": keys[0]})


def _refusal(error: AwsError) -> tuple[str, Gap]:
    if error.is_throttled:
        return "AWS kept throttling the call", Gap.UNREACHABLE
    if error.code.startswith(_BAD_CREDENTIALS):
        return f"AWS rejects the credentials ({error.code})", Gap.UNREACHABLE
    return str(error), Gap.DENIED if error.is_denied else Gap.FAILED
