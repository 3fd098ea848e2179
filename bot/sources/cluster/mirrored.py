"""One snapshot of the mirror behind a World. What it doesn't hold is read directly."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import cast

from bot.sources.cluster.mirror import Snapshot
from playbooks.model import Metric, Pod, Unread, Workload, kinds
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import MetricValue
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import only
from playbooks.model.world import Source


@dataclass(frozen=True)
class MirroredSource:
    snapshot: Snapshot
    direct: Source
    is_partial = False

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        if kind not in self.snapshot:
            return self.direct.list(kind, namespace, selector, name)
        return self.snapshot[kind]().read(namespace if kind.is_namespaced else "", selector, name)

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        kind = kinds.known_kind(target.kind, target.api_version or "v1")
        if kind is None or kind not in kinds.WORKLOAD_KINDS or kind not in self.snapshot:
            return self.direct.workload(namespace, target)
        return cast(Workload | Unread | None, only(self.list(kind, namespace, name=target.name)))

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        if kinds.EVENT not in self.snapshot:
            return self.direct.events(namespace, kind, name)
        return self.snapshot[kinds.EVENT]().events_about(namespace, kind, name)

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        return self.snapshot[kinds.POD]().pods_on(node) if kinds.POD in self.snapshot else self.direct.pods_on(node)

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        return self.direct.metric_values(namespace, metric, pods)

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread:
        return self.direct.autoscaler_log(pod, container, now)
