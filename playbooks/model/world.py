"""A read-only view of one cluster at one time. Every read is found, absent (None) or Unread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any, Protocol, TypeVar, cast

from playbooks.model import kinds
from playbooks.model.cluster import ApiService, Event, Node
from playbooks.model.hpa import Hpa, HpaDefaults
from playbooks.model.keda import ScaledObject
from playbooks.model.kinds import Kind, Ref
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.pods import Pod, PodMetrics
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.workloads import Workload

T = TypeVar("T")
EVENT_LIFETIME = timedelta(hours=1)  # the API server's default; older ones in a file are history


class Gap(Enum):
    NOT_SAVED = auto()
    SKIPPED = auto()
    DENIED = auto()
    UNREACHABLE = auto()
    FAILED = auto()  # the API answered with an error, as it would to a controller


@dataclass(frozen=True)
class Unread:
    source: str
    reason: str
    gap: Gap
    lacks: str = ""  # what the answer has to do without

    @property
    def is_failure(self) -> bool:
        return self.gap not in (Gap.NOT_SAVED, Gap.SKIPPED)


class Source(Protocol):
    """An empty namespace means all of them."""

    @property
    def is_partial(self) -> bool:
        """True where an object that isn't there may exist all the same."""

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread: ...

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None: ...

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread: ...

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread: ...


class World:
    """Reads each thing once, and remembers what it could not read."""

    def __init__(self, cluster: str, now: datetime, source: Source, hpa_defaults: HpaDefaults) -> None:
        self.cluster = cluster
        self.now = now
        self.source = source
        self.hpa_defaults = hpa_defaults
        self._reads: dict[tuple[str, ...], Any] = {}
        self._unread: dict[str, Unread] = {}

    @property
    def is_partial(self) -> bool:
        return self.source.is_partial

    @property
    def unread(self) -> list[Unread]:
        return list(self._unread.values())

    def afresh(self) -> "World":
        """The same view for another question, with nothing marked unread yet."""
        return World(self.cluster, self.now, self.source, self.hpa_defaults)

    def ref(self, resource: Resource) -> Ref:
        return Ref(self.cluster, resource.kind, resource.namespace, resource.name)

    def lacks(self, unread: Unread) -> Unread:
        self._unread.setdefault(unread.source, unread)
        return unread

    def hpas(self, namespace: str) -> Sequence[Hpa] | Unread:
        return self._list(kinds.HPA, namespace, "which HPAs scale these pods")

    def hpa(self, namespace: str, name: str) -> Hpa | Unread | None:
        return cast(Hpa | Unread | None, self._one(kinds.HPA, namespace, name, "the HPA itself"))

    def scaled_objects(self, namespace: str) -> Sequence[ScaledObject] | Unread:
        return self._list(kinds.SCALED_OBJECT, namespace, "KEDA's pauses, cooldown and fallback")

    def workloads_by_name(self, kind: Kind, namespace: str, selector: Selector = EVERYTHING) -> dict[str, Workload]:
        """For looking up others' workloads; one that is missing here may just be unread."""

        def by_name() -> dict[str, Workload]:
            found = self._list(kind, namespace, "who else owns or selects these pods", selector)
            return {workload.name: workload for workload in or_empty(found)}

        return self._read(("by name", kind.name, namespace, str(selector)), "", by_name)

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        key = "workload", namespace, target.api_version, target.kind, target.name
        return self._read(key, "its count, selector and owner", lambda: self.source.workload(namespace, target))

    def pods_matching(self, namespace: str, selector: Selector) -> Sequence[Pod] | Unread:
        return self._list(kinds.POD, namespace, "which pods are counted, unready or lingering", selector)

    def pod_metrics(self, namespace: str, selector: Selector) -> Sequence[PodMetrics] | Unread:
        return self._list(kinds.POD_METRICS, namespace, "each pod's usage", selector)

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        key = "metric", namespace, metric.key, str(pods)
        return self._read(key, "its present value", lambda: self.source.metric_values(namespace, metric, pods))

    def api_services(self) -> Sequence[ApiService] | Unread:
        return self._list(kinds.API_SERVICE, "", "whether the metrics API is up, and who serves it")

    def node(self, name: str) -> Node | Unread | None:
        return cast(Node | Unread | None, self._one(kinds.NODE, "", name, "whether a lingering pod's node is lost"))

    def events(self, about: Ref) -> list[Event]:
        """Recent events, oldest first. Their absence proves nothing, so unread ones give an empty list."""
        key = about.namespace, about.kind, about.name
        found = self._read(("events", *key), "recent rescales and errors", lambda: self.source.events(*key))
        if isinstance(found, Unread):
            return []
        recent = (event for event in found if self.now - (event.last_seen or self.now) <= EVENT_LIFETIME)
        return sorted(recent, key=lambda event: event.last_seen or self.now)

    def _one(self, kind: Kind, namespace: str, name: str, lacks: str) -> Any:
        found = self._list(kind, namespace, lacks, name=name)
        return found if isinstance(found, Unread) else next(iter(found), None)

    def _list(
        self, kind: Kind, namespace: str, lacks: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Any] | Unread:
        key = kind.name, namespace, str(selector), name
        return self._read(key, lacks, lambda: self.source.list(kind, namespace, selector, name))

    def _read(self, key: tuple[str, ...], lacks: str, read: Callable[[], T]) -> T:
        if key not in self._reads:
            found = self._reads[key] = read()
            if isinstance(found, Unread):
                self.lacks(replace(found, lacks=lacks))
        return cast(T, self._reads[key])


def or_empty(read: Sequence[T] | Unread) -> Sequence[T]:
    """For a search that draws no conclusion from finding nothing. World has recorded the gap."""
    return () if isinstance(read, Unread) else read
