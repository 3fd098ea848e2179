"""Anything with a scale subresource, in one shape."""

from typing import Any

from msgspec import field

from playbooks.model.meta import Count, Editable, Fact, ObjectName, Status, Time
from playbooks.model.pods import PodSpec, TemplateMetadata
from playbooks.model.secrets import redact
from playbooks.model.selector import Selector


class PodTemplate(Fact):
    metadata: TemplateMetadata = field(default_factory=TemplateMetadata)
    spec: PodSpec = field(default_factory=PodSpec)


class CanaryStep(Fact):
    pause: dict[str, Any] | None = None
    analysis: Fact | None = None
    experiment: Fact | None = None


class Canary(Fact):
    steps: tuple[CanaryStep, ...] = ()
    traffic_routing: Fact | None = None
    abort_scale_down_delay_seconds: Count = 30
    scale_down_delay_seconds: Count = 0


class BlueGreen(Fact):
    auto_promotion_enabled: bool = True
    auto_promotion_seconds: Count = 0
    abort_scale_down_delay_seconds: Count = 30
    scale_down_delay_seconds: Count = 0


class RollingUpdate(Fact):
    max_surge: int | str = "25%"
    max_unavailable: int | str = "25%"
    partition: Count = 0  # a StatefulSet's pods below this keep their template


class Strategy(Fact):
    type: str = ""
    rolling_update: RollingUpdate = field(default_factory=RollingUpdate)
    canary: Canary | None = None
    blue_green: BlueGreen | None = None


class Ordinals(Fact):
    start: Count = 0


class WorkloadSpec(Fact):
    replicas: Count | None = None
    selector: Selector | None = None
    template: PodTemplate | None = None
    workload_ref: ObjectName | None = None  # a Rollout that takes its template from a Deployment
    paused: bool = False
    strategy: Strategy = field(default_factory=Strategy)
    update_strategy: Strategy = field(default_factory=Strategy)  # a StatefulSet's
    progress_deadline_seconds: Count = 600
    min_ready_seconds: Count = 0
    pod_management_policy: str = "OrderedReady"
    ordinals: Ordinals = field(default_factory=Ordinals)


class PauseCondition(Fact):
    reason: str = ""
    start_time: Time | None = None


class AnalysisRun(Fact):
    status: str = ""


class BlueGreenStatus(Fact):
    pre_promotion_analysis_run_status: AnalysisRun | None = None
    post_promotion_analysis_run_status: AnalysisRun | None = None


class WorkloadStatus(Status):
    replicas: Count = 0
    ready_replicas: Count = 0
    updated_replicas: Count = 0
    observed_generation: int | str = 0  # text in a Rollout
    # The rest is Argo Rollouts'.
    scaled_replicas: Count | None = field(default=None, name="HPAReplicas")
    phase: str = ""
    message: str = ""
    current_step_index: Count | None = None
    pause_conditions: tuple[PauseCondition, ...] = ()
    abort: bool = False
    aborted_at: Time | None = None
    blue_green: BlueGreenStatus | None = None

    def __post_init__(self) -> None:
        self.message = redact(self.message)


class Workload(Editable, kw_only=True):
    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
    status: WorkloadStatus | None = None
    written_affinity: dict[str, Any] | None = None  # the template's, as a patch must test it

    @property
    def running(self) -> int | None:
        """The scale subresource's status.replicas."""
        if self.status is None:
            return None
        return self.status.replicas if self.status.scaled_replicas is None else self.status.scaled_replicas

    @property
    def is_mid_rollout(self) -> bool:
        return self.status is not None and self.status.updated_replicas < self.status.replicas
