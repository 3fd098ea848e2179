"""STS: any role can be assumed."""

import secrets
import time

from tests.lab.aws.names import arn


def assume_role(aws, request):
    role, name = request["RoleArn"].rpartition("/")[2], request["RoleSessionName"]
    return {
        "Credentials": {
            "AccessKeyId": f"ASIA{secrets.token_hex(8).upper()}",
            "SecretAccessKey": "lab",
            "SessionToken": "lab",
            # botocore compares this with the real clock, so a rewound one would look expired.
            "Expiration": max(time.time(), aws.clock.at) + request.get("DurationSeconds", aws.role_seconds),
        },
        "AssumedRoleUser": {
            "AssumedRoleId": f"AROALAB:{name}",
            "Arn": arn("sts", f"assumed-role/{role}/{name}", region=""),
        },
    }
