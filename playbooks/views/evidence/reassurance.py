"""An answer that is about to reassure, and a controller's word against it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Generic, NamedTuple, TypeVar

from playbooks.model import World
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.report import Finding, Role
from playbooks.views.autoscaler.logs import mentions

V = TypeVar("V", covariant=True)


class Objection(NamedTuple):
    who: str
    said: str
    at: datetime | None  # None for a condition, which holds now

    @classmethod
    def of_event(cls, who: str, event: Event) -> "Objection":
        return cls(who, event.message or event.reason, event.last_seen)

    @classmethod
    def of_line(cls, line: LogLine) -> "Objection":
        return cls("Karpenter" if line.is_karpenters else "Cluster Autoscaler", line.message, line.time)


class Reassurance(NamedTuple, Generic[V]):
    """What the rules found for a target that nothing was found to hold."""

    view: V
    found: Sequence[Finding]

    @property
    def waits(self) -> list[Finding]:
        return [each for each in self.found if each.role is Role.WAITS]

    @property
    def is_fine(self) -> bool:
        return not self.waits and any(each.role is Role.EXPLAINS for each in self.found)

    def has(self, *codes: str) -> bool:
        """As a finding or as a note."""
        return any(each.code in codes for each in self.found)

    def waits_for_what_is_named(self, said: str) -> bool:
        """The replay has found the same pod or budget in the way, and knows when that ends."""
        return any(each.subject.namespace and mentions(said, each.subject.name) for each in self.waits)


def is_recent(world: World, time: datetime | None, within: timedelta) -> bool:
    """What has no time is taken to be recent."""
    return time is None or world.now - time <= within


def is_since(time: datetime | None, *others: datetime | None) -> bool:
    return time is None or all(time >= other for other in others if other)
