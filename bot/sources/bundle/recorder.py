"""Notes every read of a World, whatever is behind it."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from threading import Lock
from typing import Any, TypeVar, cast

from bot.sources.bundle import queries
from bot.sources.bundle.manifest import Query
from playbooks.model.account import AccountSource
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.history import Sample
from playbooks.model.kinds import Kind, Ref
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.past import PastSource, Recalled, Span
from playbooks.model.pods import Pod
from playbooks.model.prices import Offer, Prices, Tariff
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Unread
from playbooks.model.workloads import Workload
from playbooks.model.world import Source, World

T = TypeVar("T")
Samples = Callable[[Ref], Sequence[Sample]]


class Recorder:
    """A repeated read gets the first one's result, since a replay can give only one."""

    def __init__(self) -> None:
        self._lock = Lock()
        self.pasts: dict[Ref, Recalled] = {}
        self.tariff: Tariff | None = None  # an answer asks for prices once
        self._results: dict[Query | Ref, Any] = {}

    def watching(self, world: World) -> World:
        source, account = _RecordedSource(world.source, self), _RecordedAccount(world.account.source, self)
        watched = world.through(source, account)
        watched.history = self.remembering(world.history)
        watched.pasts = _RecordedPasts(world.pasts, self)
        watched.prices = self._pricing(world.prices) if world.prices else None
        return watched

    def _pricing(self, prices: Prices) -> Prices:
        def recorded(offers: Collection[Offer]) -> Tariff:
            self.tariff = prices(offers)
            return self.tariff

        return recorded

    def remembering(self, history: Samples) -> Samples:
        return lambda ref: self.once(ref, lambda: history(ref))

    def once(self, key: Query | Ref, read: Callable[[], T]) -> T:
        with self._lock:
            if key in self._results:
                return cast(T, self._results[key])
        found = read()  # outside the lock, so that concurrent reads stay concurrent
        with self._lock:
            return cast(T, self._results.setdefault(key, found))

    @property
    def reads(self) -> dict[Query, Any]:
        with self._lock:
            return {key: found for key, found in self._results.items() if isinstance(key, Query)}

    @property
    def samples(self) -> dict[Ref, Sequence[Sample]]:
        with self._lock:
            return {key: found for key, found in self._results.items() if isinstance(key, Ref)}


class _RecordedPasts:
    def __init__(self, pasts: PastSource, recorder: Recorder) -> None:
        self._pasts, self._kept = pasts, recorder.pasts

    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        return self._kept.setdefault(target, self._pasts.recall(target, span, is_urgent=is_urgent))

    def named(self, name: str, span: Span) -> Sequence[Ref]:
        return self._pasts.named(name, span)


class _RecordedAccount:
    def __init__(self, source: AccountSource, recorder: Recorder) -> None:
        self._source, self._once = source, recorder.once

    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        return self._once(queries.of_records(record, tuple(keys)), lambda: self._source.find(record, keys))


class _RecordedSource:
    def __init__(self, source: Source, recorder: Recorder) -> None:
        self._source, self._once = source, recorder.once

    @property
    def is_partial(self) -> bool:
        return self._source.is_partial

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        query = queries.of_list(kind, namespace, selector, name)
        return self._once(query, lambda: self._source.list(kind, namespace, selector, name))

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        return self._once(queries.of_workload(namespace, target), lambda: self._source.workload(namespace, target))

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        return self._once(queries.of_events(namespace, kind, name), lambda: self._source.events(namespace, kind, name))

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        query = queries.of_metric(namespace, metric, pods)
        return self._once(query, lambda: self._source.metric_values(namespace, metric, pods))

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        return self._once(queries.of_pods_on(node), lambda: self._source.pods_on(node))

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread:
        return self._once(queries.of_log(pod, container), lambda: self._source.autoscaler_log(pod, container, now))
