"""A stand-in for AWS: Auto Scaling and its neighbours, spoken to unmodified boto3."""

from tests.lab.aws.account import Aws

__all__ = ["Aws"]
