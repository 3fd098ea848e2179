"""Load balancing: a target group exists if some group names it."""

from tests.lab.aws.errors import AwsError


def describe_target_group_attributes(aws, request):
    for group in aws.groups:
        if request["TargetGroupArn"] in group.fields["TargetGroupARNs"]:
            values = {"stickiness.enabled": "false", "deregistration_delay.timeout_seconds": group.deregistration_delay}
            return {"Attributes": [{"Key": key, "Value": value} for key, value in values.items()]}
    raise AwsError("TargetGroupNotFound", f"Target groups '{request['TargetGroupArn']}' not found")
