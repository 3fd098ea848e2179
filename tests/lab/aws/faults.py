"""Staged trouble: denials, throttling, failures, lost replies and races."""

from collections import Counter, defaultdict
from fnmatch import fnmatchcase

from tests.lab.aws.errors import AwsError
from tests.lab.aws.names import arn

DENIED = {"ec2": "UnauthorizedOperation", "eks": "AccessDeniedException"}
THROTTLED = {
    "ec2": ("RequestLimitExceeded", "Request limit exceeded.", 503),
    "eks": ("ThrottlingException", "Rate exceeded", 429),
}
IAM_PREFIXES = {"elbv2": "elasticloadbalancing"}


class Faults:
    def __init__(self):
        self.denied, self.allowed = set(), {"*"}
        self.throttles, self.lost_replies = Counter(), Counter()
        self.failures, self.callbacks = defaultdict(list), defaultdict(list)
        self.on_arrival = lambda operation: False  # true loses the call before it does any work

    def admit(self, service, operation):
        """Raises whatever stops this call before it does any work."""
        action = f"{IAM_PREFIXES.get(service, service)}:{operation}"
        if _covers(self.denied, action) or not _covers(self.allowed, action):
            opening = "You are not authorized to perform this operation. " if service == "ec2" else ""
            message = (
                f"{opening}User: {arn('iam', 'user/lab', region='')} is not authorized to perform: {action} "
                f"because no identity-based policy allows the {action} action"
            )
            raise AwsError(DENIED.get(service, "AccessDenied"), message, 403)
        if _use_one(self.throttles, operation):
            raise AwsError(*THROTTLED.get(service, ("Throttling", "Rate exceeded", 400)))
        if self.failures[operation]:
            raise self.failures[operation].pop(0)

    def aftermath(self, operation):
        """The callbacks to run now, and whether the reply is lost."""
        return self.callbacks.pop(operation, []), _use_one(self.lost_replies, operation)


def _covers(patterns, action):
    return any(fnmatchcase(action.lower(), each.lower()) for each in patterns)


def _use_one(counts, operation):
    if counts[operation] <= 0:
        return False
    counts[operation] -= 1
    return True
