"""Objects around a workload that corroborate a finding: events, nodes and API registrations."""

from datetime import datetime

from msgspec import field

from playbooks.model.meta import Fact, ObjectName, Resource, Status, Time
from playbooks.model.secrets import redact


class Event(Resource, kw_only=True):
    involved_object: ObjectName = field(default_factory=ObjectName)
    reason: str = ""
    message: str = ""
    count: int = 1
    last_timestamp: Time | None = None
    event_time: Time | None = None

    def __post_init__(self) -> None:
        self.message = redact(self.message)

    @property
    def last_seen(self) -> datetime | None:
        return self.last_timestamp or self.event_time or self.metadata.creation_timestamp


class Node(Resource, kw_only=True):
    status: Status = field(default_factory=Status)


class ApiServiceSpec(Fact):
    group: str = ""
    service: ObjectName | None = None


class ApiService(Resource, kw_only=True):
    spec: ApiServiceSpec = field(default_factory=ApiServiceSpec)
    status: Status = field(default_factory=Status)
