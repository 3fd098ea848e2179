"""What Cluster Autoscaler publishes: its status ConfigMap, and its log, which has the same shape as Karpenter's."""

from datetime import datetime

from msgspec import Struct, field

from playbooks.model.meta import Fact, Resource, Time
from playbooks.model.secrets import redact


class Unready(Fact):
    total: int = 0


class Registered(Fact):
    total: int = 0
    ready: int = 0
    unready: Unready = field(default_factory=Unready)


class NodeCounts(Fact):
    registered: Registered = field(default_factory=Registered)
    unregistered: int = 0
    long_unregistered: int = 0


class Backoff(Fact):
    error_code: str = ""
    error_message: str = ""

    def __post_init__(self) -> None:
        self.error_message = redact(self.error_message)


class Aspect(Fact):
    status: str = ""
    last_transition_time: Time | None = None
    node_counts: NodeCounts | None = None
    cloud_provider_target: int = 0
    min_size: int = 0
    backoff_info: Backoff = field(default_factory=Backoff)


class Standing(Fact):
    """Of one group, or of the whole cluster."""

    name: str = ""
    health: Aspect = field(default_factory=Aspect)
    scale_up: Aspect = field(default_factory=Aspect)
    scale_down: Aspect = field(default_factory=Aspect)


class AutoscalerStatus(Resource, kw_only=True):
    """A ConfigMap. `time` is None where it holds no status that can be read."""

    time: Time | None = None
    cluster_wide: Standing = field(default_factory=Standing)
    node_groups: tuple[Standing, ...] = ()

    def of(self, group: str) -> Standing | None:
        return next((each for each in self.node_groups if each.name == group), None)


class LogLine(Struct, frozen=True):
    time: datetime
    text: str  # its origin, then "] ", then its message
    is_error: bool = False
    is_karpenters: bool = False

    @property
    def origin(self) -> str:
        """Cluster Autoscaler's source file, or the one of Karpenter's controllers that wrote it."""
        return self.text.partition("] ")[0].partition(":")[0]

    @property
    def message(self) -> str:
        return self.text.partition("] ")[2]
