"""Targeted reads for one question."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import Any, TypeVar, cast

from bot.sources.autoscaler_reports import log_lines
from bot.sources.cluster.alike import sharing_parts
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.pages import items_at
from bot.sources.cluster.paths import discover, path_of, preferred_version
from bot.sources.decode import MALFORMED, Document, convert, decode, decode_custom_workload
from bot.sources.sharing import Sharing
from playbooks.model import kinds
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event, Node
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.pods import Pod, PodMetrics
from playbooks.model.secrets import redact
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap, Unread
from playbooks.model.workloads import Workload

T = TypeVar("T")
PAGE_SIZE = 1000
MOST_LOG_LINES = 10_000
# A cluster without their definitions has none.
_OPTIONAL = (kinds.SCALED_OBJECT, kinds.ROLLOUT, kinds.NODE_POOL, kinds.NODE_CLAIM)
# The bulk of any cluster goes straight from bytes into the few fields in use.
_STRAIGHT: dict[Kind, type] = {kinds.POD: Pod, kinds.NODE: Node, kinds.POD_METRICS: PodMetrics}


class LiveSource:
    is_partial = False

    def __init__(
        self,
        api: KubernetesApi,
        page_size: int = PAGE_SIZE,
        sharing: Sharing | None = None,
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        """With `sharing`, it is for questions, whose reads may be a moment old."""
        self._sharing, self._tell, self._may_lag = sharing or Sharing(), tell, sharing is not None
        self._api = api
        self._page_size = page_size
        self._discover = cache(partial(discover, api))  # for one question or scan
        self._outage: Unread | None = None

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        query = {"labelSelector": str(selector), "fieldSelector": _fields({"metadata.name": name} if name else {})}
        return self._list(kind, namespace, query)

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        query = {"fieldSelector": _fields({"involvedObject.kind": kind, "involvedObject.name": name})}
        return cast(Sequence[Event] | Unread, self._list(kinds.EVENT, namespace, query))

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        return cast(
            Sequence[Pod] | Unread, self._list(kinds.POD, "", {"fieldSelector": _fields({"spec.nodeName": node})})
        )

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread:
        if pod is None:
            return Unread("the autoscaler's log", "no pod of it was found", Gap.SKIPPED)
        path = path_of(kinds.POD, pod.namespace, pod.name, "log")
        query = {"container": container, "sinceSeconds": "3600", "tailLines": str(MOST_LOG_LINES)}

        def read() -> list[LogLine]:
            return [*log_lines(self._api.call("GET", path, query).decode(errors="replace"), now)]

        found = self._read("pods/log", "get", pod.namespace, read)
        return replace(found, source="the autoscaler's log") if isinstance(found, Unread) else found

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        kind = self._read(target.kind, "discover", "", lambda: self._discover(target.kind, target.api_version))
        if not isinstance(kind, Kind):
            return kind
        found = self._get(kind, namespace, target.name)
        if kind in kinds.WORKLOAD_KINDS:
            if not isinstance(found, dict):
                return found
            return self._read(kind.resource, "get", namespace, lambda: cast(Workload, decode(kind, found)))
        scale = self._get(kind, namespace, target.name, "scale")
        if not isinstance(scale, dict):
            return scale
        # The Scale is enough for the replay; the object itself only adds its owners.
        document = found if isinstance(found, dict) else scale | {"kind": kind.name, "apiVersion": kind.api_version}
        return self._read(kind.resource, "get", namespace, lambda: decode_custom_workload(document, scale))

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        def read() -> list[MetricValue]:
            path, query = self._metric_request(namespace, metric, pods)
            return [convert(item, MetricValue) for item in self._items(path, query, Document)]

        found = self._read(metric.api_group, "list" if metric.type == "External" else "get", namespace, read)
        return replace(found, source=f"metric {metric.label}") if isinstance(found, Unread) else found

    def _metric_request(self, namespace: str, metric: Metric, pods: Selector) -> tuple[str, dict[str, str]]:
        def served(plural: str, *rest: str) -> str:
            return path_of(Kind("", preferred_version(self._api, metric.api_group), plural, ""), namespace, *rest)

        if metric.type == "External":
            return served(metric.name.lower()), {"labelSelector": str(metric.selector)}
        query = {"metricLabelSelector": str(metric.selector)}
        about = metric.described
        if about is None:
            return served("pods", "*", metric.name), query | {"labelSelector": str(pods)}
        if about.kind == "Namespace":
            return served("metrics", metric.name), query
        kind = self._discover(about.kind, about.api_version)
        if kind is None:
            raise ApiError(404, f"the cluster has no kind {about.kind} in {about.api_version or 'v1'}")
        return served(kind.resource, about.name, metric.name), query

    def _list(self, kind: Kind, namespace: str, query: dict[str, str]) -> Sequence[Resource] | Unread:
        # To pick a few out of a whole cluster, etcd is read from end to end. The server's cache has an index.
        if self._may_lag and not namespace and query.get("fieldSelector") and kind is not kinds.EVENT:
            query = query | {"resourceVersion": "0"}

        def read() -> list[Resource]:
            path, paged = path_of(kind, namespace), query | {"limit": str(self._page_size)}
            items: Iterator[Any] = self._items(path, paged, _STRAIGHT.get(kind, Document), kind.plural)
            try:
                if kind in _STRAIGHT:
                    return [*(items if kind is kinds.NODE else sharing_parts(items))]
                return [decode(kind, item) for item in items]
            except ApiError as error:
                if error.status == 404 and kind in _OPTIONAL:
                    return []
                raise

        def shared() -> list[Resource]:
            return self._sharing.once((kind, namespace, *query.items()), read)

        found = self._read(kind.resource, "list", namespace if kind.is_namespaced else "", shared)
        # Authorization comes first, so a denial doesn't show that the kind exists.
        is_denied = isinstance(found, Unread) and found.gap is Gap.DENIED
        return [] if is_denied and kind in _OPTIONAL and self._lacks_group(kind.group) else found

    def _lacks_group(self, group: str) -> bool:
        try:
            preferred_version(self._api, group)
        except (ApiError, NoAnswer) as error:
            return isinstance(error, ApiError) and error.status == 404
        return False

    def _items(self, path: str, query: dict[str, str], item_type: type[T], noun: str = "values") -> Iterator[T]:
        return items_at(self._api, path, query, item_type, lambda count: self._tell(f"read {count:,} {noun}"))

    def _get(self, kind: Kind, namespace: str, name: str, *subresource: str) -> Document | Unread | None:
        def read() -> Document | None:
            try:
                return cast(Document, json.loads(self._api.call("GET", path_of(kind, namespace, name, *subresource))))
            except ApiError as error:
                if error.status == 404:
                    return None
                raise

        return self._read("/".join([kind.resource, *subresource]), "get", namespace, read)

    def _read(self, resource: str, verb: str, namespace: str, read: Callable[[], T]) -> T | Unread:
        if self._outage:
            return replace(self._outage, source=resource)  # one timeout a question is enough
        try:
            return read()
        except NoAnswer as error:
            unread = Unread(resource, str(error), Gap.UNREACHABLE)
            # A slow metrics adapter or kubelet says nothing about the API server.
            is_relayed = "metrics.k8s.io" in resource or resource == "pods/log"
            self._outage = unread if error.is_down or not is_relayed else None
            return unread
        except ApiError as error:
            return self._refusal(error, resource, verb, namespace)
        except MALFORMED as error:
            return Unread(
                resource,
                f"{self._api.address} gave an answer that can't be read: {redact(str(error))}",
                Gap.UNREACHABLE,
            )

    def _refusal(self, error: ApiError, resource: str, verb: str, namespace: str) -> Unread:
        if error.status == 401:
            return Unread(resource, f"{self._api.address} rejects the credentials", Gap.UNREACHABLE)
        if error.status == 403:
            scope = f"in namespace {namespace}" if namespace else "across the cluster"
            return Unread(resource, f"denied: needs the permission to {verb} {resource} {scope}", Gap.DENIED)
        return Unread(resource, str(error), Gap.UNREACHABLE if error.status == 429 else Gap.FAILED)


def _fields(wanted: dict[str, str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", ",": "\\,", "=": "\\="})
    return ",".join(f"{key}={value.translate(escapes)}" for key, value in wanted.items())
