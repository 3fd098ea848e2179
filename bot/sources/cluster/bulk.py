"""One list a kind for a scan, so that calls grow with pages and not with objects."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.sources.cluster.live import LiveSource
from bot.sources.index import Index
from bot.sources.sharing import Sharing
from bot.sources.undecoded import PartlyRead
from playbooks.model import kinds
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric
from playbooks.model.pods import Pod
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap, Reads, Unread, or_empty
from playbooks.model.workloads import Workload

SINGLY_ONE_IN = 10  # of the nodes: a scan of one namespace that needs more lists every pod instead


class BulkSource:
    is_partial = False

    def __init__(self, live: LiveSource, namespace: str) -> None:
        self._live = live
        self._namespace = namespace
        self._indexes = Sharing(keeps=True)
        self._passed_on, self._visited = Reads(), set[str]()
        self._custom: dict[tuple[str, ...], Workload | Unread | None] = {}

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        # Of ConfigMaps, only one may be read.
        if kind is kinds.CONFIG_MAP or (kind.is_namespaced and self._namespace not in ("", namespace)):
            key = kind.name, namespace, str(selector), name
            return self._passed_on.once(key, "", lambda: self._live.list(kind, namespace, selector, name))
        index = self._index(kind)
        return index if isinstance(index, Unread) else index.read(namespace, selector, name)

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        if kind := kinds.known_kind(target.kind, target.api_version or "v1"):
            found = self.list(kind, namespace, name=target.name)
            return found if isinstance(found, Unread) else next((w for w in found if isinstance(w, Workload)), None)
        key = namespace, target.api_version, target.kind, target.name
        if key not in self._custom:  # scale subresources can't be listed
            self._custom[key] = self._live.workload(namespace, target)
        return self._custom[key]

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        if self._namespace not in ("", namespace):
            key = namespace, kind, name
            return self._passed_on.once(("events", *key), "", lambda: self._live.events(*key))
        index = self._index(kinds.EVENT)
        return index if isinstance(index, Unread) else index.events_about(namespace, kind, name)

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Unread:
        return Unread(f"metric {metric.label}", "a scan takes it from the HPA's status", Gap.SKIPPED)

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        if not self._namespace:
            index = self._index(kinds.POD)
        elif node in self._visited or len(self._visited) < len(or_empty(self.list(kinds.NODE, ""))) // SINGLY_ONE_IN:
            self._visited.add(node)
            return self._passed_on.once(("pods on", node), "", lambda: self._live.pods_on(node))
        else:
            index = self._indexes.once("every pod", lambda: _indexed(self.list(kinds.POD, "")))
        return index if isinstance(index, Unread) else index.pods_on(node)

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread:
        key = "log", pod.name if pod else ""
        return self._passed_on.once(key, "", lambda: self._live.autoscaler_log(pod, container, now))

    def _index(self, kind: Kind) -> Index | Unread:
        return self._indexes.once(kind.name, lambda: self._read(kind))

    def _read(self, kind: Kind) -> Index | Unread:
        found = self._live.list(kind, self._namespace)
        if kind is kinds.HPA and or_empty(found) and not self._namespace:
            # These take longest, and much of that is the server's time, in which we can read the rest.
            for each in (kinds.POD, kinds.POD_METRICS):
                threading.Thread(target=self._index, args=(each,), name="read-ahead", daemon=True).start()
        if kind is kinds.POD_METRICS and isinstance(found, Unread) and found.gap is Gap.FAILED:
            return replace(found, gap=Gap.UNREACHABLE)  # the controller never asks for this much, so it may be fine
        return _indexed(found)


def _indexed(found: Sequence[Resource] | Unread) -> Index | Unread:
    if isinstance(found, PartlyRead):
        return Index(found.readable, found.undecoded)
    return found if isinstance(found, Unread) else Index(found)
