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
    "key": ("kms", "client.internalerror"),
    "subnet": ("insufficientfreeaddresses", "free addresses", "subnet"),
    "zone": ("availability zone",),
    "image": ("ami-", "image id"),
    "permission": ("not authorized", "instance profile"),
}


def cause_of(error: str) -> str:
    if _has(error, _QUOTA):
        return "quota"
    return "no-capacity" if _has(error, _NO_CAPACITY) else "rejected"


def at_fault(error: str) -> str:
    return next((name for name, words in _AT_FAULT.items() if _has(error, words)), "template")


def _has(text: str, fragments: tuple[str, ...]) -> bool:
    return any(fragment in text.lower() for fragment in fragments)
