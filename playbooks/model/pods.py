"""Pods, and the usage that the resource metrics API reports for them."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import field

from playbooks.model.durations import parse_duration
from playbooks.model.meta import Fact, Int64, ObjectName, Resource, Status, Time
from playbooks.model.placement import Affinity, Spread, Toleration
from playbooks.model.quantity import Quantity

KARPENTERS_SETTINGS = ("FEATURE_GATES", "PREFERENCE_POLICY", "IGNORE_DRA_REQUESTS")
LONGEST_START = timedelta(minutes=10)
DEFAULT_GRACE = 30
LONGEST_GRACE = 2**31 - 1  # 68 years, which can still be added to a date


class Resources(Fact):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Port(Fact):
    host_port: int = 0
    protocol: str = "TCP"
    host_ip: str = field(default="0.0.0.0", name="hostIP")

    def clashes(self, other: "Port") -> bool:
        is_same_address = self.host_ip == other.host_ip or "0.0.0.0" in (self.host_ip, other.host_ip)
        return is_same_address and (self.host_port, self.protocol) == (other.host_port, other.protocol)


class Variable(Fact):
    name: str = ""
    value: Any = ""


class Container(Fact):
    name: str
    image: str = ""
    command: tuple[Any, ...] = ()
    args: tuple[Any, ...] = ()
    resources: Resources = field(default_factory=Resources)
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()
    env: tuple[Variable, ...] = ()

    def __post_init__(self) -> None:
        # An environment holds secrets, so only Karpenter's settings and what the command line refers to are kept.
        if self.env:
            line = " ".join(map(str, (*self.command, *self.args)))
            kept = (each for each in self.env if each.name in KARPENTERS_SETTINGS or f"$({each.name})" in line)
            self.env = tuple(each for each in kept if each.value)

    def request(self, resource: str) -> int | None:
        quantity = self.resources.requests.get(resource)
        return quantity.milli if quantity else None


class EmptyDir(Fact):
    medium: str = ""


class ClaimName(Fact):
    claim_name: str = ""


class Volume(Fact):
    name: str = ""
    host_path: Fact | None = None
    empty_dir: EmptyDir | None = None
    persistent_volume_claim: ClaimName | None = None
    ephemeral: Fact | None = None


class TemplateMetadata(Fact):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class PodSpec(Fact):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources = field(default_factory=Resources)
    overhead: dict[str, Quantity] = {}
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity = field(default_factory=Affinity)
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()
    volumes: tuple[Volume, ...] = ()
    priority: int = 0
    scheduler_name: str = "default-scheduler"
    resource_claims: tuple[ObjectName, ...] = ()
    termination_grace_period_seconds: Int64 | None = None

    @property
    def grace_seconds(self) -> int:
        """For reckoning with. The API server makes a negative period one second, and sets no upper limit."""
        written = self.termination_grace_period_seconds
        if written is None:
            return DEFAULT_GRACE
        return 1 if written < 0 else min(written, LONGEST_GRACE)

    @property
    def lasting_containers(self) -> tuple[Container, ...]:
        """App containers and native sidecars."""
        if not self.init_containers:
            return self.containers
        return (*self.containers, *(each for each in self.init_containers if each.restart_policy == "Always"))

    @property
    def host_ports(self) -> list[Port]:
        return [port for container in self.lasting_containers for port in container.ports if port.host_port]


class Waiting(Fact):
    reason: str = ""


class Running(Fact):
    started_at: Time | None = None


class ContainerState(Fact):
    running: Running | None = None
    waiting: Waiting | None = None


class ContainerStatus(Fact):
    name: str = ""
    restart_count: int = 0
    state: ContainerState = field(default_factory=ContainerState)


class PodStatus(Status):
    phase: str = ""
    nominated_node_name: str = ""
    start_time: Time | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(Resource, kw_only=True):
    kind: str = "Pod"
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)

    @property
    def is_ready(self) -> bool:
        return self.status.phase == "Running" and self.status.condition("Ready").is_true

    @property
    def is_crashing(self) -> bool:
        """Between its crashes a container runs for moments, so its state alone doesn't show this."""
        restarts = max((each.restart_count for each in self.status.container_statuses), default=0)
        is_down = any(not each.state.running for each in self.status.container_statuses)
        return not self.is_ready and (self.trouble == "CrashLoopBackOff" or (restarts >= 3 and is_down))

    def is_unstarted(self, now: datetime) -> bool:
        """It is Pending, or a container isn't running, or it has been unready for longer than a start takes."""
        if self.is_ready or self.status.phase == "Pending":
            return not self.is_ready
        since = self.status.condition("Ready").last_transition_time
        is_waiting = any(each.state.waiting for each in self.status.container_statuses)
        return is_waiting or self.is_crashing or (since is not None and now - since > LONGEST_START)

    @property
    def is_finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def is_terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def is_live(self) -> bool:
        return not self.is_finished and not self.is_terminating

    @property
    def is_daemon(self) -> bool:
        owner = self.metadata.controller
        return owner is not None and owner.kind == "DaemonSet"

    @property
    def is_mirror(self) -> bool:
        return "kubernetes.io/config.mirror" in self.metadata.annotations

    @property
    def is_work(self) -> bool:
        """It isn't there just because the node is, and would have to move."""
        return not (self.is_daemon or self.is_mirror or self.is_finished)

    @property
    def running_since(self) -> datetime | None:
        """Its latest container start."""
        states = (each.state.running for each in self.status.container_statuses)
        return max(filter(None, [self.status.start_time, *(each.started_at for each in states if each)]), default=None)

    @property
    def claim_names(self) -> list[str]:
        """An ephemeral volume's claim is named after the pod and the volume."""
        volumes = self.spec.volumes
        lasting = [each.persistent_volume_claim.claim_name for each in volumes if each.persistent_volume_claim]
        return [*lasting, *(f"{self.name}-{each.name}" for each in volumes if each.ephemeral)]

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def trouble(self) -> str:
        """Why a pod isn't ready, in the word that kubectl would show."""
        states = (each.state for each in (*self.status.init_container_statuses, *self.status.container_statuses))
        waiting = next((state.waiting.reason for state in states if state.waiting), "")
        scheduled = self.status.condition("PodScheduled")
        phase = "not Ready" if self.status.phase in ("Running", "") else self.status.phase
        return waiting or (scheduled.reason if scheduled.is_false else "") or phase


class ContainerUsage(Fact):
    name: str
    usage: dict[str, Quantity] = {}


class PodMetrics(Resource, kw_only=True):
    kind: str = "PodMetrics"
    timestamp: Time | None = None
    window: str = "0s"
    containers: tuple[ContainerUsage, ...] = ()

    def __post_init__(self) -> None:
        parse_duration(self.window)

    @property
    def window_length(self) -> timedelta:
        return parse_duration(self.window)

    def usage(self, resource: str, container: str = "") -> int | None:
        """None unless every container that counts reports the resource."""
        figures = [each.usage.get(resource) for each in self.containers if container in ("", each.name)]
        return sum(figure.milli for figure in figures if figure) if figures and all(figures) else None
