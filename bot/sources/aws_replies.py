"""From AWS's replies to typed records, for boto3 and the CLI's saved output alike."""

from dataclasses import dataclass
from typing import Any

import msgspec

from bot.sources.decode import Document, without_nulls
from playbooks.model.aws.groups import Group, Hook, Membership, PooledInstance
from playbooks.model.aws.history import Activity, Refresh
from playbooks.model.aws.machines import Console, Instance, InstanceType, Nodegroup, TemplateVersion
from playbooks.model.aws.scaling import Alarm, Attribute, Policy, ScheduledAction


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


def records_in(reply: Document, record: type, group: str = "") -> list[Any]:
    """`group` is for a warm pool's reply, which doesn't name its own."""
    items = reply.get(READS[record].reply_key) or []
    if record is Console or record is Nodegroup:
        items = [reply if record is Console else items]
    elif record is Instance:
        items = [instance for reservation in items for instance in reservation["Instances"]]
    elif record is PooledInstance:
        items = [item | {"AutoScalingGroupName": group} for item in items]
    # Not strict, since weights come as text, and times as numbers from the older CLI.
    return [msgspec.convert(without_nulls(item), record, strict=False) for item in items]
