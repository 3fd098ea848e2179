"""A cluster of which only some namespaces may be read. The rest is unread, never absent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import structs

from playbooks.model.cluster import Event
from playbooks.model.kinds import Kind, Ref
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.past import Past, PastSource, Recalled, Span
from playbooks.model.pods import Pod
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap, Unread
from playbooks.model.workloads import Workload
from playbooks.model.world import Source

OUTSIDE = Unread("other namespaces", "this channel may not read them", Gap.DENIED)


@dataclass(frozen=True)
class ScopedSource:
    source: Source
    allows: Callable[[str], bool]
    is_partial = False

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        is_open = not kind.is_namespaced or self.allows(namespace)
        return self.source.list(kind, namespace, selector, name) if is_open else OUTSIDE

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        return self.source.workload(namespace, target) if self.allows(namespace) else OUTSIDE

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        return self.source.events(namespace, kind, name) if self.allows(namespace) else OUTSIDE

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        return self.source.metric_values(namespace, metric, pods) if self.allows(namespace) else OUTSIDE

    def pods_on(self, node: str) -> Unread:
        return OUTSIDE

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Unread:
        return OUTSIDE


@dataclass(frozen=True)
class ScopedPasts:
    pasts: PastSource
    allows: Callable[[str], bool]

    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        if not self.allows(target.namespace):
            return Recalled(None, [OUTSIDE])
        past, gaps = self.pasts.recall(target, span, is_urgent=is_urgent)
        return Recalled(without_headlines(past), gaps)

    def named(self, name: str, span: Span) -> Sequence[Ref]:
        return [each for each in self.pasts.named(name, span) if self.allows(each.namespace)]


def without_headlines(past: Past | None) -> Past | None:
    """The answers on record were made with the whole cluster in view."""
    return past and structs.replace(past, causes=[each and structs.replace(each, headline="") for each in past.causes])
