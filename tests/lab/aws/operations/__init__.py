"""The operations that are played. Each is a function of (aws, request), named as boto3 names it."""

from botocore import xform_name

from tests.lab.aws.errors import AwsError
from tests.lab.aws.operations import autoscaling_reads, autoscaling_writes, cloudwatch, ec2, eks, elbv2, pricing, sts

MODULES = {
    "autoscaling": [autoscaling_reads, autoscaling_writes],
    "cloudwatch": [cloudwatch],
    "ec2": [ec2],
    "eks": [eks],
    "elbv2": [elbv2],
    "pricing": [pricing],
    "sts": [sts],
}


def find(service, operation):
    for module in MODULES.get(service, []):
        if work := getattr(module, xform_name(operation), None):
            return work
    raise AwsError("InvalidAction", f"The action {operation} is not valid for this web service.")
