"""The HorizontalPodAutoscaler, in its autoscaling/v2 shape."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from playbooks.model.kinds import WORKLOAD_KINDS
from playbooks.model.meta import Count, Editable, Fact, ObjectName, Status, Time
from playbooks.model.metrics import Metric, MetricEntry
from playbooks.model.quantity import Quantity

LEFT_OUT = "scalewhy/left-out"
Positive = Annotated[int, Meta(ge=1, le=2**31 - 1)]


@dataclass(frozen=True)
class HpaDefaults:
    """The controller's own flags, which no API shows."""

    tolerance: float = 0.1
    downscale_window: int = 300


class Policy(Fact):
    type: Literal["Pods", "Percent"]
    value: Positive
    period_seconds: Annotated[int, Meta(ge=1, le=1800)]


class ScalingRules(Fact):
    stabilization_window_seconds: Annotated[int, Meta(ge=0, le=3600)] | None = None
    select_policy: Literal["Max", "Min", "Disabled"] = "Max"
    policies: tuple[Policy, ...] = ()
    tolerance: Quantity | None = None


class Behavior(Fact):
    scale_up: ScalingRules = field(default_factory=ScalingRules)
    scale_down: ScalingRules = field(default_factory=ScalingRules)


class HpaSpec(Fact):
    scale_target_ref: ObjectName
    max_replicas: Positive
    metrics: tuple[MetricEntry, ...]
    min_replicas: Count = 1
    behavior: Behavior | None = None

    def __post_init__(self) -> None:
        # The controller also resolves a kind that is written all in lower case.
        target = self.scale_target_ref
        target.kind = next((kind.name for kind in WORKLOAD_KINDS if kind.name.lower() == target.kind), target.kind)
        if self.min_replicas > self.max_replicas:
            raise ValueError("minReplicas is above maxReplicas")
        for entry in self.metrics:
            Metric.from_spec(entry)


class HpaStatus(Status):
    current_replicas: Count | None = None
    desired_replicas: Count = 0
    last_scale_time: Time | None = None
    current_metrics: tuple[MetricEntry, ...] = ()


class Hpa(Editable, kw_only=True):
    spec: HpaSpec
    status: HpaStatus = field(default_factory=HpaStatus)
    written_spec: dict[str, Any] = {}  # the spec as the API holds it, for exact patches

    @property
    def metrics(self) -> list[Metric]:
        return [Metric.from_spec(entry) for entry in self.spec.metrics]

    @property
    def scaled_object_name(self) -> str | None:
        owner = self.metadata.controller
        return owner.name if owner and owner.kind == "ScaledObject" else None

    @property
    def left_out(self) -> list[str]:
        """For an HPA that was rebuilt from a row of kubectl get: "behavior", and perhaps its metrics' "names"."""
        return self.metadata.annotations.get(LEFT_OUT, "").split()

    @property
    def owns_zero(self) -> bool | None:
        """It wakes a target only from a zero of its own. None where its status doesn't tell."""
        if self.status.condition("ScaledToZero").is_true:
            return True
        is_disabled = self.status.condition("ScalingActive").reason == "ScalingDisabled"
        is_disabled |= self.status.condition("ScaledToZero").is_false
        return False if is_disabled and self.spec.min_replicas == 0 else None

    @property
    def cannot_find_target(self) -> bool:
        return self.status.condition("AbleToScale").reason == "FailedGetScale"

    @property
    def reported_replicas(self) -> int | None:
        """The target's count after the controller's last pass."""
        if self.status.condition("AbleToScale").reason == "SucceededRescale":
            return self.status.desired_replicas
        if self.status.condition("ScalingActive").reason == "ScalingDisabled" or self.owns_zero:
            return 0
        return self.status.current_replicas or None

    def targets(self, kind: str, name: str) -> bool:
        target = self.spec.scale_target_ref
        return (target.kind.lower(), target.name) == (kind.lower(), name)
