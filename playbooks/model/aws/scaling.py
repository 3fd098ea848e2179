"""What changes a group's desired capacity: policies, their alarms, and scheduled actions."""

import re

from msgspec import field

from playbooks.model.aws.record import GroupRecord, Part, Record
from playbooks.model.meta import Time
from playbooks.model.secrets import redact


class StepAdjustment(Part):
    scaling_adjustment: int
    metric_interval_lower_bound: float | None = None
    metric_interval_upper_bound: float | None = None

    def covers(self, breach: float) -> bool:
        """Bounds are offsets from the alarm's threshold; the one nearer to it is inclusive."""
        low = float("-inf") if self.metric_interval_lower_bound is None else self.metric_interval_lower_bound
        high = float("inf") if self.metric_interval_upper_bound is None else self.metric_interval_upper_bound
        return low < breach <= high if breach < 0 else low <= breach < high


class Tracking(Part):
    target_value: float = 0
    disable_scale_in: bool = False


class Prediction(Part):
    mode: str = "ForecastOnly"


class AlarmName(Part):
    alarm_name: str


class Policy(GroupRecord, kw_only=True):
    name: str = field(name="PolicyName")
    arn: str = field(default="", name="PolicyARN")
    policy_type: str = "SimpleScaling"
    enabled: bool = True
    adjustment_type: str = "ChangeInCapacity"
    scaling_adjustment: int | None = None
    step_adjustments: tuple[StepAdjustment, ...] = ()
    cooldown: int | None = None
    estimated_instance_warmup: int | None = None
    alarms: tuple[AlarmName, ...] | None = None
    tracking: Tracking | None = field(default=None, name="TargetTrackingConfiguration")
    prediction: Prediction | None = field(default=None, name="PredictiveScalingConfiguration")

    @property
    def is_simple(self) -> bool:
        return self.policy_type == "SimpleScaling"

    @property
    def adjustments(self) -> list[int]:
        steps = [step.scaling_adjustment for step in self.step_adjustments]
        return steps if self.scaling_adjustment is None else [self.scaling_adjustment]

    def lowers(self, adjustment: int, desired: int) -> bool:
        return adjustment < (desired if self.adjustment_type == "ExactCapacity" else 0)


class Dimension(Part):
    name: str
    value: str = ""


class Alarm(Record):
    name: str = field(name="AlarmName")
    state_value: str = ""
    state_reason: str = ""
    state_updated_timestamp: Time | None = None
    actions_enabled: bool = True
    alarm_actions: tuple[str, ...] = ()
    ok_actions: tuple[str, ...] = field(default=(), name="OKActions")
    namespace: str = ""
    metric_name: str = ""
    dimensions: tuple[Dimension, ...] = ()
    threshold: float = 0
    comparison_operator: str = ""
    period: int = 60
    evaluation_periods: int = 1

    def __post_init__(self) -> None:
        self.state_reason = redact(self.state_reason)

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def is_low(self) -> bool:
        """It fires when its metric is under the threshold."""
        return self.comparison_operator.startswith("LessThan")

    @property
    def has_data(self) -> bool:
        """TreatMissingData may turn the want of it into OK."""
        is_masked = self.state_value == "OK" and "no datapoints were received" in self.state_reason.lower()
        return self.state_value != "INSUFFICIENT_DATA" and not is_masked

    @property
    def can_fire(self) -> bool:
        """AWS's own metrics are never negative."""
        return not (
            self.comparison_operator == "LessThanThreshold"
            and self.threshold <= 0
            and self.namespace.startswith("AWS/")
        )

    @property
    def last_value(self) -> float | None:
        """As of its last change of state, which may be long ago."""
        found = re.search(r"\[(-?\d+(?:\.\d+)?(?:E-?\d{1,2})?) \(", self.state_reason)
        return float(found[1]) if found else None


class ScheduledAction(GroupRecord, kw_only=True):
    name: str = field(name="ScheduledActionName")
    start_time: Time | None = None
    end_time: Time | None = None
    recurrence: str = ""
    time_zone: str = "UTC"
    min_size: int | None = None
    max_size: int | None = None
    desired_capacity: int | None = None


class Attribute(Record):
    """One of a target group's. The reply doesn't say whose it is."""

    key: str
    value: str = ""

    @property
    def keys(self) -> tuple[str, ...]:
        return ()
