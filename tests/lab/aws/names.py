"""The account that the stand-in plays, and how it names things."""

import uuid

ACCOUNT, REGION = "111122223333", "us-east-1"
ZONE, SUBNET, IMAGE = f"{REGION}a", "subnet-0a1b2c3d4e5f60718", "ami-0a1b2c3d4e5f60718"


def arn(service, resource, region=REGION):
    return f"arn:aws:{service}:{region}:{ACCOUNT}:{resource}"


def new_uuid():
    return str(uuid.uuid4())


def new_id(prefix):
    return f"{prefix}-0{uuid.uuid4().hex[:16]}"
