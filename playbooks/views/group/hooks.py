"""What the two hook rules share: who waits, since when, on whom, and until when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from playbooks import wording
from playbooks.model import LAUNCH_WAIT, Member, Unread, ids
from playbooks.model.aws.groups import Hook
from playbooks.views.group.deployers import tool_of
from playbooks.views.group.view import GroupView

# The wait is counted from the activity's start, which comes before the hook's by the boot or the draining.
LEAD = timedelta(minutes=2)
LONGEST_TIMEOUT = 7200
_SERVICES = {"sns": "a subscriber of SNS topic", "sqs": "the consumer of SQS queue", "lambda": "Lambda function"}


@dataclass(frozen=True)
class Wait:
    view: GroupView
    members: Sequence[Member]
    hooks: Sequence[Hook]

    @property
    def starts(self) -> list[datetime]:
        return sorted(filter(None, (self.view.in_state_since(name) for name in ids(self.members))))

    @property
    def deciding(self) -> Hook | None:
        """The first ABANDON ends the wait; otherwise the last CONTINUE does."""
        waited = self.view.age(self.starts[0] + self._draining + LEAD) if self.starts else 0
        # One whose timeout has passed was answered, unless that goes for all of them.
        running = [hook for hook in self.hooks if hook.heartbeat_timeout >= waited] or self.hooks
        abandoning = [hook for hook in running if hook.default_result == "ABANDON"]
        soonest = min(abandoning, key=lambda hook: hook.heartbeat_timeout, default=None)
        return soonest or max(running, key=lambda hook: hook.heartbeat_timeout, default=None)

    @property
    def is_overdue(self) -> bool:
        if not self.starts:
            return False
        # One of several may have been answered already.
        longest = timedelta(seconds=max((hook.heartbeat_timeout for hook in self.hooks), default=LONGEST_TIMEOUT))
        return self.view.world.now > self.starts[0] + self._draining + longest + LEAD

    @property
    def ends_at(self) -> datetime | None:
        if not self.hooks or len(self.starts) < len(self.members) or not self.members or self.is_overdue:
            return None
        longest = timedelta(seconds=max(hook.heartbeat_timeout for hook in self.hooks))
        return max(self.view.world.now, self.starts[-1] + self._draining + longest)

    @property
    def facts(self) -> dict[str, Any]:
        view, hook, starts = self.view, self.deciding, self.starts
        work = {name: view.cluster.work_on(name) for name in ids(self.members)}
        return {
            "instances": ids(self.members),
            "waited": view.age(starts[0]) if starts else None,
            "hooks": [each.name for each in self.hooks],
            "answerers": list(dict.fromkeys(_answerer(view, each) for each in self.hooks)),
            "hook": hook.name if hook else None,
            "timeout": hook.heartbeat_timeout if hook else None,
            "default": hook.default_result if hook else None,
            "last_call": starts[0] + timedelta(seconds=hook.longest_wait) if hook and self.is_overdue else None,
            "pods": [pod.path for pods in work.values() if not isinstance(pods, Unread) for pod in pods],
            "is_teardown": view.group.is_torn_down,
            "tool": tool_of(view),
        }

    def look(self) -> list[str]:
        parameters = {"AutoScalingGroupName": self.view.group.name}
        return [] if self.hooks else [wording.aws("autoscaling", "DescribeLifecycleHooks", parameters)]

    @property
    def _draining(self) -> timedelta:
        """Load balancers let go of an instance before its termination hook starts."""
        if not self.members or self.members[0].lifecycle_state == LAUNCH_WAIT:
            return timedelta()
        delays = map(self.view.world.account.deregistration_delay, self.view.group.target_groups)
        return timedelta(seconds=max((300 if delay is None else delay for delay in delays), default=0))


def _answerer(view: GroupView, hook: Hook) -> str:
    if view.is_managed_by_eks and hook.name.endswith("-LC-Hook"):
        return "EKS"
    if hook.name.startswith("CodeDeploy-managed"):
        return "CodeDeploy"
    if hook.is_managed_by_ecs:
        return "ECS"
    parts = hook.target.split(":")
    target = f"{_SERVICES[parts[2]]} {parts[6 if parts[2] == 'lambda' else 5]}" if _is_known_arn(parts) else hook.target
    if any(key.startswith("aws-node-termination-handler/") for key in view.group.tags):
        return f"{target or 'its handler'} (Node Termination Handler, going by the group's tags)"
    return target or "an EventBridge rule's target or a script on the instance (the hook names no target)"


def _is_known_arn(parts: list[str]) -> bool:
    return len(parts) > 5 and parts[2] in _SERVICES and (parts[2] != "lambda" or len(parts) > 6)
