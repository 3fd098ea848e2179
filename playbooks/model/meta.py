"""What all Kubernetes objects share. Structs declare only the fields that rules read."""

from datetime import datetime
from sys import intern
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from playbooks.model.secrets import redact

Time = Annotated[datetime, Meta(tz=True)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Int32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]  # where a custom resource's schema sets no minimum
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Path = tuple[str | int, ...]


class Fact(Struct, rename="camel", kw_only=True, gc=False):
    """Facts form no cycles, and the collector would visit a large cluster's million of them again and again."""


class Owner(Fact):
    kind: str
    name: str
    controller: bool = False


class Metadata(Fact):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[Owner, ...] = ()
    finalizers: tuple[str, ...] = ()
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: Int64 | None = None

    @property
    def controller(self) -> Owner | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


class FieldManager(Fact):
    manager: str = ""
    time: Time | None = None
    fields: dict[str, Any] = field(default_factory=dict, name="fieldsV1")

    def owns(self, path: Path) -> bool:
        level = self.fields
        for key in path:
            if not isinstance(deeper := level.get(f"f:{key}"), dict):
                return False
            level = deeper
        return True


class ManagedMetadata(Metadata):
    """Kept apart from Metadata because managed fields are most of a pod's size."""

    managed_fields: tuple[FieldManager, ...] = ()


class Resource(Fact, kw_only=True):
    kind: str = ""
    api_version: str = ""
    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace


class Editable(Resource, kw_only=True):
    """An object that a fix may patch."""

    metadata: ManagedMetadata


class Condition(Fact):
    type: str
    status: str = "Unknown"
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None
    last_update_time: Time | None = None

    def __post_init__(self) -> None:
        self.type, self.status = intern(self.type), intern(self.status)  # five a pod, and all alike
        if self.message:
            self.message = redact(self.message)

    @property
    def is_true(self) -> bool:
        return self.status == "True"

    @property
    def is_false(self) -> bool:
        return self.status == "False"


class Status(Fact, kw_only=True):
    conditions: tuple[Condition, ...] = ()

    def condition(self, name: str) -> Condition:
        """A condition that isn't there is neither true nor false."""
        for condition in self.conditions:
            if condition.type == name:
                return condition
        return Condition(name)


class ObjectName(Fact):
    name: str = ""
    kind: str = ""
    api_version: str = ""
    namespace: str = ""
