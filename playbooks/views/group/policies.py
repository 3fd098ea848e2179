"""The ways in which a group's policies can lower its desired capacity, and how each stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from playbooks.model import Unread, or_empty
from playbooks.model.aws.scaling import Alarm, Policy
from playbooks.views.group.view import GroupView


@dataclass(frozen=True)
class PolicyStatus:
    """A policy with its alarms."""

    policy: Policy
    alarms: tuple[Alarm, ...]
    is_read: bool  # every alarm that the policy names was read
    desired: int

    @property
    def flaw(self) -> str:
        """Why it can never lower the capacity. "adds" is for a policy that was never meant to."""
        policy = self.policy
        if policy.prediction:
            return "adds"
        if policy.tracking:
            if not policy.enabled:
                return "disabled"
            return "DisableScaleIn" if policy.tracking.disable_scale_in else ""
        if not policy.adjustments:
            return "adds"  # of a type that we don't know, which the judge then names
        low = [alarm for alarm in self.alarms if alarm.is_low]
        if not any(policy.lowers(each, self.desired) for each in policy.adjustments):
            return "wrong-sign" if low and policy.adjustment_type != "ExactCapacity" else "adds"
        if not policy.enabled:
            return "disabled"
        if (
            policy.step_adjustments
            and self.is_read
            and self.alarms
            and not low
            and not any(map(self._may_lower, self.alarms))
        ):
            return "uncalled"
        return "steps" if policy.step_adjustments and low and not any(map(self._has_step_for, low)) else ""

    @property
    def triggers(self) -> list[Alarm]:
        """The alarms that would make it scale in."""
        return [alarm for alarm in self.alarms if alarm.is_low] or ([] if self.policy.tracking else list(self.alarms))

    @property
    def working(self) -> list[Alarm]:
        return [each for each in self.triggers if each.actions_enabled and each.has_data and each.can_fire]

    @property
    def firing(self) -> Alarm | None:
        return next((each for each in self.working if self._invokes(each)), None)

    @property
    def is_broken(self) -> bool:
        return self.is_read and not self.working

    @property
    def growing(self) -> Alarm | None:
        """An alarm that asks for more now."""
        adds = self.policy.tracking or self.flaw == "adds"
        high = (each for each in self.alarms if adds and self.policy.enabled and not each.is_low)
        return next((each for each in high if each.state_value == "ALARM" and each.actions_enabled), None)

    def _invokes(self, alarm: Alarm) -> bool:
        return alarm.state_value == ("OK" if self.policy.arn in alarm.ok_actions else "ALARM")

    def _may_lower(self, high: Alarm) -> bool:
        """An alarm on high values calls the policy only above its threshold, unless it also does so when it is OK."""
        lowering = [e for e in self.policy.step_adjustments if self.policy.lowers(e.scaling_adjustment, self.desired)]
        bounds = (step.metric_interval_upper_bound for step in lowering)
        return self.policy.arn in high.ok_actions or any(bound is None or bound > 0 for bound in bounds)

    def _has_step_for(self, alarm: Alarm) -> bool:
        lowering = [e for e in self.policy.step_adjustments if self.policy.lowers(e.scaling_adjustment, self.desired)]
        if alarm.state_value == "ALARM" and alarm.last_value is not None:
            return any(step.covers(alarm.last_value - alarm.threshold) for step in lowering)
        return any(
            (step.metric_interval_lower_bound or 0) < 0 or step.metric_interval_lower_bound is None for step in lowering
        )


def policy_statuses(view: GroupView) -> Sequence[PolicyStatus] | Unread:
    policies = view.policies
    if isinstance(policies, Unread):
        return replace(policies, readable=())  # a verdict on some of the policies would mislead
    names = sorted({alarm.alarm_name for policy in policies for alarm in policy.alarms or ()})
    read = {alarm.name: alarm for alarm in or_empty(view.world.account.alarms(names))}
    statuses = []
    for policy in sorted(policies, key=lambda each: each.name):
        own = [alarm.alarm_name for alarm in policy.alarms or ()]
        alarms = tuple(read[name] for name in own if name in read)
        statuses.append(
            PolicyStatus(
                policy, alarms, policy.alarms is not None and len(alarms) == len(own), view.group.desired_capacity
            )
        )
    return statuses


def asking_for_less(statuses: Sequence[PolicyStatus]) -> list[PolicyStatus]:
    """Any simple or step policy may act alone. Target tracking acts only when all its policies agree."""
    if any(status.growing for status in statuses):
        return []
    able = [status for status in statuses if not status.flaw]
    is_agreed = all(status.firing for status in able if status.policy.tracking)
    return [status for status in able if status.firing and (is_agreed or not status.policy.tracking)]


def deciding_policies(view: GroupView) -> Sequence[PolicyStatus] | None:
    """None where something else gives the desired capacity: the minimum, or an autoscaler."""
    if view.group.desired_capacity <= view.group.min_size or isinstance(statuses := policy_statuses(view), Unread):
        return None
    may_have_autoscaler = isinstance(view.cluster.autoscaler, Unread) and all(status.flaw for status in statuses)
    return None if view.autoscaler or may_have_autoscaler else statuses


def is_current(view: GroupView, alarm: Alarm) -> bool:
    """An alarm's figure is from its last change of state. From before the last change of size, it proves nothing."""
    changed = alarm.state_updated_timestamp
    resized = next((each for each in view.activities if each.says("the capacity from", "desired capacity from")), None)
    resized = resized or next(iter(view.activities), None)
    return resized is None or (changed is not None and changed >= resized.start_time)
