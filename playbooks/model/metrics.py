"""An HPA's metrics: what each one measures, and its target."""

import re
from dataclasses import dataclass
from typing import Literal

from msgspec import field

from playbooks.model.meta import Fact, ObjectName, Time
from playbooks.model.quantity import Quantity
from playbooks.model.selector import EVERYTHING, Selector

TargetType = Literal["Utilization", "AverageValue", "Value"]
# Figures that pods don't share out between them: for these a Value target is the right kind.
NOT_SHARED = re.compile(
    r"latency|duration|response.?time|percent|utili[sz]ation|saturation|(?<![a-z])(?:ratio|age|pct|avg|p\d\d)(?![a-z])"
    r"|quantile|cpu|memory|oldest|(?<!per[_-])(?<![a-z])(?:milli)?seconds|[_-]ms$",
    re.IGNORECASE,
)


class Figures(Fact):
    """A metric's `target` in the spec, or its `current` in the status."""

    type: str = ""
    average_utilization: int | None = None
    average_value: Quantity | None = None
    value: Quantity | None = None


class MetricName(Fact):
    name: str = ""
    selector: Selector = EVERYTHING


class MetricSource(Fact):
    name: str = ""
    container: str = ""
    metric: MetricName = field(default_factory=MetricName)
    described_object: ObjectName = field(default_factory=ObjectName)
    target: Figures = field(default_factory=Figures)
    current: Figures = field(default_factory=Figures)


class MetricEntry(Fact):
    """One item of spec.metrics or status.currentMetrics. A failing metric's status item is empty."""

    type: str = ""
    resource: MetricSource | None = None
    container_resource: MetricSource | None = None
    pods: MetricSource | None = None
    object: MetricSource | None = None
    external: MetricSource | None = None

    @property
    def source(self) -> MetricSource | None:
        return self.resource or self.container_resource or self.pods or self.object or self.external


@dataclass(frozen=True)
class Metric:
    type: str
    name: str
    target_type: TargetType
    target: int  # percent for Utilization, otherwise thousandths
    container: str = ""
    selector: Selector = EVERYTHING
    described: ObjectName | None = None
    mistyped_as: str = ""  # an Object target's `type`, where the figure of that type isn't set

    @classmethod
    def from_spec(cls, entry: MetricEntry) -> "Metric":
        source = entry.source
        if source is None or entry.type not in ("Resource", "ContainerResource", "Pods", "Object", "External"):
            raise ValueError("a metric lacks its type or its source")
        target_type, target = _target_in_force(entry.type, source.target)
        described = source.described_object if entry.type == "Object" else None
        name = source.name or source.metric.name
        # The API server accepts any type beside either figure, and the controller then fails the metric.
        mistyped_as = source.target.type if described and source.target.type != target_type else ""
        selector = source.metric.selector
        return cls(entry.type, name, target_type, target, source.container, selector, described, mistyped_as)

    @property
    def is_resource(self) -> bool:
        return self.type in ("Resource", "ContainerResource")

    @property
    def is_memory(self) -> bool:
        return self.is_resource and self.name == "memory"

    @property
    def is_cpu(self) -> bool:
        return self.is_resource and self.name == "cpu"

    @property
    def is_per_pod(self) -> bool:
        return self.is_resource or self.type == "Pods"

    @property
    def api_group(self) -> str:
        prefix = {"Resource": "", "ContainerResource": "", "External": "external."}.get(self.type, "custom.")
        return f"{prefix}metrics.k8s.io"

    @property
    def label(self) -> str:
        if self.described:
            return f"{self.name} of {self.described.kind} {self.described.name}"
        return f"{self.name} of {self.container}" if self.container else self.name

    @property
    def key(self) -> str:
        """Identifies the metric whatever its place in the list."""
        return f"{self.type}/{self.label}/{self.selector}/{self.target_type}"

    def is_reported_by(self, entry: MetricEntry) -> bool:
        source = entry.source
        return (
            source is not None
            and (entry.type, source.name or source.metric.name) == (self.type, self.name)
            and (source.container, source.metric.selector) == (self.container, self.selector)
            and source.described_object.name in ("", self.described.name if self.described else "")
        )


def _target_in_force(metric_type: str, figures: Figures) -> tuple[TargetType, int]:
    """Except for Object metrics, the controller goes by which figure is set, not by `type`."""
    found: tuple[TargetType, int] | None = None
    is_value_chosen = metric_type == "Object" and figures.type == "Value" and figures.value is not None
    if figures.average_value and not is_value_chosen:
        found = "AverageValue", figures.average_value.milli
    elif figures.value and metric_type in ("Object", "External"):
        found = "Value", figures.value.milli
    elif figures.average_utilization and metric_type in ("Resource", "ContainerResource"):
        found = "Utilization", figures.average_utilization
    if found is None or found[1] <= 0:
        raise ValueError(f"a {metric_type} metric has no positive target that the controller would use")
    return found


class MetricValue(Fact):
    """One item from the custom or the external metrics API."""

    value: Quantity
    metric_name: str = ""
    metric: MetricName = field(default_factory=MetricName)
    metric_labels: dict[str, str] = {}
    timestamp: Time | None = None
    described_object: ObjectName = field(default_factory=ObjectName)

    @property
    def name(self) -> str:
        return self.metric_name or self.metric.name
