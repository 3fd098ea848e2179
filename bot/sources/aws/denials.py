"""What would lift a denial, from the reason that AWS gives."""

import re

_POLICIES = "service control policy|resource control policy|permissions boundary|session policy|VPC endpoint policy"
_EXPLICIT = re.compile(r"with an explicit deny in (an? [A-Za-z -]{1,40}?(?:policy|boundary))")
_NOT_ALLOWED = re.compile(rf"because no ({_POLICIES}) allows")


def blocking_policy(message: str) -> str:
    """The policy in the way, where a grant to the role would not help."""
    if found := _EXPLICIT.search(message):
        return f"an explicit deny in {found[1]}"
    found = _NOT_ALLOWED.search(message)
    return f"a {found[1]}" if found else ""


def explained(action: str, policy: str, *, is_write: bool) -> str:
    if policy:
        return f"denied: {policy} forbids {action}, so no grant to the role helps"
    # AWS words a condition that isn't met just like a missing grant.
    tag = ", and the tag scalewhy=writable on the group, as iam/write.json asks" if is_write else ""
    return f"denied: needs the IAM action {action}{tag}"
