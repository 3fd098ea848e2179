"""From AWS's replies to typed records, for boto3 and the CLI's saved output alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from bot.sources.decode import MALFORMED, Document, without_nulls
from bot.sources.undecoded import reason_of
from playbooks.model.aws.groups import Group, Hook, Membership, PooledInstance
from playbooks.model.aws.history import Activity, Refresh
from playbooks.model.aws.machines import Console, Instance, InstanceType, Nodegroup, TemplateVersion
from playbooks.model.aws.scaling import Alarm, Attribute, Policy, ScheduledAction
from playbooks.model.steps import value_at
from playbooks.model.unread import Gap, Unread


@dataclass(frozen=True)
class Read:
    label: str  # its name under `unread`
    service: str
    operation: str
    reply_key: str


READS: dict[type, Read] = {
    Group: Read("Auto Scaling groups", "autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups"),
    Membership: Read("Auto Scaling instances", "autoscaling", "DescribeAutoScalingInstances", "AutoScalingInstances"),
    Hook: Read("lifecycle hooks", "autoscaling", "DescribeLifecycleHooks", "LifecycleHooks"),
    Activity: Read("scaling activities", "autoscaling", "DescribeScalingActivities", "Activities"),
    Policy: Read("scaling policies", "autoscaling", "DescribePolicies", "ScalingPolicies"),
    ScheduledAction: Read(
        "scheduled actions", "autoscaling", "DescribeScheduledActions", "ScheduledUpdateGroupActions"
    ),
    Refresh: Read("instance refreshes", "autoscaling", "DescribeInstanceRefreshes", "InstanceRefreshes"),
    PooledInstance: Read("the warm pool", "autoscaling", "DescribeWarmPool", "Instances"),
    Alarm: Read("CloudWatch alarms", "cloudwatch", "DescribeAlarms", "MetricAlarms"),
    Instance: Read("EC2 instances", "ec2", "DescribeInstances", "Reservations"),
    Console: Read("console output", "ec2", "GetConsoleOutput", "InstanceId"),
    TemplateVersion: Read("launch templates", "ec2", "DescribeLaunchTemplateVersions", "LaunchTemplateVersions"),
    InstanceType: Read("instance types", "ec2", "DescribeInstanceTypes", "InstanceTypes"),
    Attribute: Read("target group attributes", "elbv2", "DescribeTargetGroupAttributes", "Attributes"),
    Nodegroup: Read("EKS node groups", "eks", "DescribeNodegroup", "nodegroup"),
}
# Where it isn't the group's name.
_KEY_FIELDS: dict[type, str] = {
    **dict.fromkeys((Membership, Instance, Console), "InstanceId"),
    Alarm: "AlarmName",
    InstanceType: "InstanceType",
}


@dataclass(frozen=True)
class UndecodedRecord:
    key: str | None  # what it would be looked up by, if that can be made out
    reason: str


def records_in(reply: Document, record: type, group: str = "") -> list[Any]:
    """`group` is for a warm pool's reply, which doesn't name its own."""
    return [_record(item, record) for item in _items_in(reply, record, group)]


def try_records_in(reply: Document, record: type, group: str = "") -> Iterator[Any]:
    """With an UndecodedRecord for each that can't be decoded."""
    for item in _items_in(reply, record, group):
        try:
            yield _record(item, record)
        except MALFORMED as error:
            key = value_at(item, (_KEY_FIELDS.get(record, "AutoScalingGroupName"),))
            yield UndecodedRecord(key if key and isinstance(key, str) else None, reason_of(error))


def all_or_unread(record: type, found: Sequence[Any], keys: Sequence[str] = ()) -> Sequence[Any] | Unread:
    """Unread, with the rest as readable, if a record with one of these keys may be among the undecoded."""
    whole = [each for each in found if not isinstance(each, UndecodedRecord)]
    for each in found:
        if isinstance(each, UndecodedRecord) and (not keys or each.key is None or each.key in keys):
            reason = f"the record of {(each.key or 'one')[:300]} can't be decoded: {each.reason}"
            return Unread(READS[record].label, reason, Gap.UNDECODABLE, readable=whole)
    return whole


def _items_in(reply: Document, record: type, group: str) -> list[Any]:
    items = reply.get(READS[record].reply_key) or []
    if record is Console or record is Nodegroup:
        items = [reply if record is Console else items]
    elif record is Instance:
        items = [instance for reservation in items for instance in reservation["Instances"]]
    elif record is PooledInstance:
        items = [item | {"AutoScalingGroupName": group} for item in items]
    return items


def _record(item: Document, record: type) -> Any:
    # Not strict, since weights come as text, and times as numbers from the older CLI.
    return msgspec.convert(without_nulls(item), record, strict=False)
