"""Objects around a workload: events, nodes and API registrations."""

from datetime import datetime

from msgspec import field

from playbooks.model.meta import Fact, ObjectName, Resource, Status, Time
from playbooks.model.placement import Taint
from playbooks.model.quantity import Quantity
from playbooks.model.secrets import redact


class EventSource(Fact):
    component: str = ""


class Event(Resource, kw_only=True):
    involved_object: ObjectName = field(default_factory=ObjectName)
    reason: str = ""
    message: str = ""
    type: str = "Normal"
    count: int = 1
    first_timestamp: Time | None = None
    last_timestamp: Time | None = None
    event_time: Time | None = None
    source: EventSource = field(default_factory=EventSource)
    reporting_component: str = ""

    def __post_init__(self) -> None:
        self.message = redact(self.message)

    @property
    def last_seen(self) -> datetime | None:
        return self.last_timestamp or self.event_time or self.metadata.creation_timestamp

    @property
    def first_seen(self) -> datetime | None:
        return self.first_timestamp or self.event_time or self.metadata.creation_timestamp

    @property
    def is_warning(self) -> bool:
        return self.type == "Warning"

    @property
    def author(self) -> str:
        return self.source.component or self.reporting_component


class NodeSpec(Fact):
    provider_id: str = field(default="", name="providerID")
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class Address(Fact):
    address: str = ""


class NodeStatus(Status):
    capacity: dict[str, Quantity] = {}
    allocatable: dict[str, Quantity] = {}
    addresses: tuple[Address, ...] = ()
    volumes_attached: tuple[ObjectName, ...] = ()


class Node(Resource, kw_only=True):
    kind: str = "Node"
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)

    @property
    def is_ready(self) -> bool:
        return self.status.condition("Ready").is_true

    @property
    def instance_id(self) -> str:
        last = self.spec.provider_id.rpartition("/")[2]
        return last if self.spec.provider_id.startswith("aws:") and last.startswith("i-") else ""

    @property
    def aliases(self) -> set[str]:
        """Its short name and its addresses. AWS's name for a node has its address in it."""
        short = self.name.partition(".")[0]
        spelled = short.removeprefix("ip-").replace("-", ".") if short.startswith("ip-") else short
        return {short, spelled, *(each.address.lower() for each in self.status.addresses)} - {self.name}

    def capacity_of(self, resource: str) -> int:
        """In thousandths."""
        found = self.status.capacity.get(resource) or self.status.allocatable.get(resource)
        return found.milli if found else 0

    @property
    def gpus(self) -> dict[str, int]:
        """Each GPU resource that it advertises, in thousandths."""
        offered = {name: quantity.milli for name, quantity in self.status.allocatable.items()}
        return {name: milli for name, milli in offered.items() if milli and is_gpu(name)}


def is_gpu(resource: str) -> bool:
    return resource.endswith("/gpu") or resource.startswith("nvidia.com/")


class ApiServiceSpec(Fact):
    group: str = ""
    service: ObjectName | None = None


class ApiService(Resource, kw_only=True):
    spec: ApiServiceSpec = field(default_factory=ApiServiceSpec)
    status: Status = field(default_factory=Status)
