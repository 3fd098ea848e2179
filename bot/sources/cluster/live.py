"""Targeted reads for one question."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import TypeVar, cast

from msgspec import Raw

from bot.sources.cluster.alike import sharing_parts
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.pages import decode_item, read_list
from bot.sources.cluster.paths import discover, path_of, preferred_version, versions_serving
from bot.sources.controller_logs import log_lines
from bot.sources.decode import MALFORMED, Document, convert, decode_all, decode_custom_workload, gathered
from bot.sources.sharing import Sharing
from playbooks.model import kinds
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.pods import Pod
from playbooks.model.secrets import redact
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap, Unread, only
from playbooks.model.workloads import Workload

T = TypeVar("T")
PAGE_SIZE = 1000
MOST_LOG_LINES = 10_000
# A cluster without their definitions has none.
_OPTIONAL = (kinds.SCALED_OBJECT, kinds.ROLLOUT, kinds.NODE_POOL, kinds.NODE_CLAIM)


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
        self._versions_serving = cache(partial(versions_serving, api))
        self._outage: Unread | None = None

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        query = {"labelSelector": str(selector), "fieldSelector": _fields({"metadata.name": name} if name else {})}
        return self._list(kind, namespace, query)

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        query = {
            "fieldSelector": _fields({"involvedObject.kind": kind} | ({"involvedObject.name": name} if name else {}))
        }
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
            if found is None and kind in _OPTIONAL:
                # A version that isn't served gives the same 404 as a missing object, and only a list tells them apart.
                return cast(Workload | Unread | None, only(self.list(kind, namespace, name=target.name)))
            return cast(Workload | Unread, only(decode_all(kind, [found]))) if isinstance(found, dict) else found
        scale = self._get(kind, namespace, target.name, "scale")
        if not isinstance(scale, dict):
            return scale
        # The Scale is enough for the replay; the object itself only adds its owners.
        document = found if isinstance(found, dict) else scale | {"kind": kind.name, "apiVersion": kind.api_version}
        return self._read(kind.resource, "get", namespace, lambda: decode_custom_workload(document, scale))

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        def gather(items: Iterator[Raw]) -> Sequence[MetricValue]:
            return [convert(json.loads(bytes(item)), MetricValue) for item in items]

        def read() -> Sequence[MetricValue]:
            return self._read_list(*self._metric_request(namespace, metric, pods), gather, "values")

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

        def gather(items: Iterator[Raw]) -> Sequence[Resource] | Unread:
            decoded = (decode_item(kind, item) for item in items)
            return gathered(sharing_parts(decoded) if kind in (kinds.POD, kinds.POD_METRICS) else decoded)

        def read() -> Sequence[Resource] | Unread:
            try:
                paged = query | {"limit": str(self._page_size)}
                return self._read_list(path_of(kind, namespace), paged, gather, kind.plural)
            except ApiError as error:
                instead = self._if_not_served(kind, error.status)
                if instead is None:
                    raise
                return instead

        def shared() -> Sequence[Resource] | Unread:
            return self._sharing.once((kind, namespace, *query.items()), read)

        return self._read(kind.resource, "list", namespace if kind.is_namespaced else "", shared)

    def _if_not_served(self, kind: Kind, status: int) -> Sequence[Resource] | Unread | None:
        """What a refused read means where the kind isn't served in our version. None if the refusal stands."""
        # Authorization comes first, so a denial doesn't show that the kind exists.
        if not kind.group or not (status == 404 or (status == 403 and kind in _OPTIONAL)):
            return None
        try:
            versions = self._versions_serving(kind)
        except (ApiError, NoAnswer):
            return None
        if not versions:
            return [] if kind in _OPTIONAL else None
        if kind.api_version in versions:
            return None
        reason = f"the cluster serves them as {' and '.join(versions)}, and scalewhy reads only {kind.api_version}"
        return Unread(kind.resource, reason, Gap.UNDECODABLE)

    def _read_list(self, path: str, query: dict[str, str], gather: Callable[[Iterator[Raw]], T], noun: str) -> T:
        return read_list(self._api, path, query, gather, lambda count: self._tell(f"read {count:,} {noun}"))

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
