"""KEDA's ScaledObject."""

import math
import re
from typing import Any

from msgspec import field

from playbooks.model.meta import Count, Editable, Fact, Int32, ObjectName, Status, Time
from playbooks.model.metrics import Metric
from playbooks.model.steps import value_at

PAUSED = "autoscaling.keda.sh/paused"
PAUSED_REPLICAS = "autoscaling.keda.sh/paused-replicas"
PAUSED_SCALE_IN = "autoscaling.keda.sh/paused-scale-in"
PAUSED_SCALE_OUT = "autoscaling.keda.sh/paused-scale-out"
COMPOSITE_METRIC = "composite-metric"
FORCE_ACTIVATION = "autoscaling.keda.sh/force-activation"
DEFAULT_COOLDOWN = 300
QUERY_KEYS = ("query", "metricName", "expression", "nrql", "filter")  # of a trigger's metadata

_FALSE = ("0", "f", "F", "false", "False", "FALSE")  # KEDA takes anything else, typos too, as true


class Trigger(Fact):
    type: str
    metadata: dict[str, Any] = {}  # may hold connection strings: quote single keys only
    name: str = ""

    @property
    def is_resource(self) -> bool:
        return self.type in ("cpu", "memory")

    @property
    def activation(self) -> float:
        """The value that it must exceed to be active. One that isn't a number can't be exceeded."""
        written = (str(value) for key, value in self.metadata.items() if key.startswith("activation"))
        return max(
            (float(each) if re.fullmatch(r"\d{1,18}(\.\d+)?", each) else math.inf for each in written), default=0
        )


class Fallback(Fact):
    replicas: int = 0
    behavior: str = "static"


class Modifiers(Fact):
    formula: str = ""


class Advanced(Fact):
    scaling_modifiers: Modifiers = field(default_factory=Modifiers)
    horizontal_pod_autoscaler_config: dict[str, Any] = {}


class ScaledObjectSpec(Fact):
    scale_target_ref: ObjectName
    triggers: tuple[Trigger, ...] = ()
    min_replica_count: Count = 0
    max_replica_count: Count = 100
    idle_replica_count: Count | None = None
    cooldown_period: Int32 = DEFAULT_COOLDOWN
    initial_cooldown_period: Int32 = 0
    polling_interval: Int32 = 30
    fallback: Fallback | None = None
    advanced: Advanced = field(default_factory=Advanced)

    def __post_init__(self) -> None:
        # KEDA adds these to a time, so a negative one is over at once.
        self.cooldown_period = max(0, self.cooldown_period)
        self.initial_cooldown_period = max(0, self.initial_cooldown_period)
        self.polling_interval = max(0, self.polling_interval)


class TriggerHealth(Fact):
    number_of_failures: int = 0
    status: str = ""


class ScaledObjectStatus(Status):
    last_active_time: Time | None = None
    health: dict[str, TriggerHealth] = {}


class ScaledObject(Editable, kw_only=True):
    spec: ScaledObjectSpec
    status: ScaledObjectStatus = field(default_factory=ScaledObjectStatus)
    written_spec: dict[str, Any] = {}  # the spec as the API holds it, for exact patches

    @property
    def workload(self) -> ObjectName:
        target = self.spec.scale_target_ref
        return ObjectName(target.name, target.kind or "Deployment", target.api_version or "apps/v1")

    @property
    def idle_count(self) -> int | None:
        """Where KEDA itself takes the count once no trigger is active; None if it leaves all to the HPA."""
        if self.spec.idle_replica_count is not None:
            return self.spec.idle_replica_count
        return None if self.spec.min_replica_count else 0

    @property
    def lowest_count(self) -> int:
        return self.spec.min_replica_count if self.idle_count is None else self.idle_count

    @property
    def pauses(self) -> list[str]:
        return [key for key in (PAUSED_REPLICAS, PAUSED, PAUSED_SCALE_IN) if self.is_marked(key)]

    @property
    def forbids_scale_down(self) -> bool:
        config = self.spec.advanced.horizontal_pod_autoscaler_config
        return bool(value_at(config, ("behavior", "scaleDown", "selectPolicy")) == "Disabled")

    @property
    def is_frozen(self) -> bool:
        return self.is_marked(PAUSED_REPLICAS) or self.is_marked(PAUSED)

    @property
    def is_falling_back(self) -> bool:
        return self.status.condition("Fallback").is_true

    @property
    def has_trigger_error(self) -> bool:
        failing = any(health.status == "Failing" for health in self.status.health.values())
        ready = self.status.condition("Ready")
        # KEDA 2.20.0 and 2.20.1 have a reason of their own where the HPA fails too.
        return failing or ready.reason in ("TriggerError", "PartialTriggerError", "ScalingDegraded")

    @property
    def triggers_in_force(self) -> list[Trigger]:
        """Under a formula, an external trigger counts only if the formula names it."""
        formula = self.spec.advanced.scaling_modifiers.formula
        named = set(re.findall(r"\w+", formula))
        return [each for each in self.spec.triggers if not formula or each.is_resource or each.name in named]

    def is_marked(self, annotation: str) -> bool:
        value = self.metadata.annotations.get(annotation)
        return value is not None and (annotation == PAUSED_REPLICAS or value not in _FALSE)

    def trigger_of(self, metric: Metric) -> Trigger | None:
        index = self.trigger_index(metric)
        return None if index is None else self.spec.triggers[index]

    def trigger_index(self, metric: Metric) -> int | None:
        """The trigger behind a metric of the generated HPA. External ones are named s<index>-..."""
        if metric.is_resource:
            wanted = (metric.name, metric.container)
            described = [(each.type, each.metadata.get("containerName", "")) for each in self.spec.triggers]
            return described.index(wanted) if wanted in described else None
        match = re.match(r"s(\d{1,4})-", metric.name)
        return int(match[1]) if match and int(match[1]) < len(self.spec.triggers) else None
