"""What EC2's refusal to start an instance comes down to. Its wording is no contract."""

_QUOTA = (
    "vcpu limit",
    "vcpulimit",
    "instancelimitexceeded",
    "countexceeded",
    "count exceeded",
    "instance limit",
    "storage limit",
    "volumelimitexceeded",
    "quota",
)
_NO_CAPACITY = (
    "do not have sufficient",
    "no spot capacity",
    "not enough capacity",
    "spot request price",
    "spotmaxpricetoolow",
    "insufficientinstancecapacity",
    "insufficientcapacity",
    "insufficient capacity",
    "unfulfillablecapacity",
    "reservationcapacityexceeded",
)
_AT_FAULT = {
    "account": (
        "being validated",
        "pending verification",
        "pendingverification",
        "being verified",
        "currently blocked",
    ),
    "service-role": ("service-linked role", "service linked role", "assume role", "assume the role"),
    "target-group": ("target group", "load balancer"),
    "authentication": ("authentication failure", "authfailure"),
    "key": ("kms", "client.internalerror"),
    "subnet": ("insufficientfreeaddresses", "free addresses", "subnet"),
    "zone": ("availability zone",),
    "image": ("ami-", "image id"),
    "permission": ("not authorized", "instance profile"),
    "template": ("template", "launch configuration", "parameter", "security group", "key pair", "user data", "volume"),
}


def cause_of(error: str) -> str:
    if _has(error, _QUOTA):
        return "quota"
    return "no-capacity" if _has(error, _NO_CAPACITY) else "rejected"


def at_fault(error: str) -> str:
    return next((name for name, words in _AT_FAULT.items() if _has(error, words)), "unknown")


def _has(text: str, fragments: tuple[str, ...]) -> bool:
    return any(fragment in text.lower() for fragment in fragments)
