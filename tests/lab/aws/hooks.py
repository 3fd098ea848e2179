"""Lifecycle hooks, and the action that one opens on an instance."""

from tests.lab.aws.errors import invalid
from tests.lab.aws.names import new_uuid

LAUNCH, TERMINATE = "autoscaling:EC2_INSTANCE_LAUNCHING", "autoscaling:EC2_INSTANCE_TERMINATING"
RESULTS = ("CONTINUE", "ABANDON")
LONGEST_WAIT = 48 * 3600


def revised(hook, changes):
    """The hook after a PutLifecycleHook, which keeps what it doesn't mention."""
    hook = {"HeartbeatTimeout": 3600, "DefaultResult": "ABANDON"} | hook | changes
    if hook.get("LifecycleTransition") not in (LAUNCH, TERMINATE):
        raise invalid(f"'LifecycleTransition' must be one of: {LAUNCH}, {TERMINATE}")
    if not 30 <= hook["HeartbeatTimeout"] <= 7200:
        raise invalid("'HeartbeatTimeout' must be between 30 and 7200 seconds")
    if hook["DefaultResult"] not in RESULTS:
        raise invalid("'DefaultResult' must be one of: CONTINUE, ABANDON")
    hook["GlobalTimeout"] = min(LONGEST_WAIT, 100 * hook["HeartbeatTimeout"])
    return {name: value for name, value in hook.items() if value}


class Action:
    """Keeps the hook as it was when the wait began."""

    def __init__(self, hook, now):
        self.hook, self.token = dict(hook), new_uuid()
        self.opened_at = self.heard_at = now

    @property
    def deadline(self):
        return min(self.heard_at + self.hook["HeartbeatTimeout"], self.opened_at + self.hook["GlobalTimeout"])

    def abandoned(self, timed_out):
        why = "Heartbeat Timeout" if timed_out else "Lifecycle Action Completed with ABANDON Result"
        return (
            "Instance failed to complete user's Lifecycle Action: "
            f"Lifecycle Action with token {self.token} was abandoned: {why}"
        )


def nothing_open(instance_id=None, token=None):
    return invalid(
        f"No active Lifecycle Action found with {f'token {token}' if token else f'instance ID {instance_id}'}"
    )
