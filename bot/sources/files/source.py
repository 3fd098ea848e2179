"""Saved files behind a World. They are a partial view: what wasn't saved is unread, not absent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from bot.errors import BadInput
from bot.sources.controller_logs import log_lines
from bot.sources.decode import MALFORMED, Document, convert, decode, decode_custom_workload
from bot.sources.files.account import FileAccount
from bot.sources.files.copies import Copies
from bot.sources.files.documents import Log, PastedHpas, read_documents
from bot.sources.files.manifests import as_stored
from bot.sources.files.pasted_hpas import objects_in
from bot.sources.files.spelling import check_kind, is_other_autoscaler, respell_object, respelled_reply
from bot.sources.files.times import with_reckonable_times
from bot.sources.index import Index
from bot.sources.undecoded import Undecoded, reason_of
from playbooks.model import kinds
from playbooks.model.autoscaler_reports import AutoscalerStatus, LogLine
from playbooks.model.cluster import Event
from playbooks.model.hpa import Hpa
from playbooks.model.keda import ScaledObject
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.pods import Pod, PodMetrics
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.steps import value_at
from playbooks.model.unread import Gap, Unread
from playbooks.model.workloads import Workload


class FileSource:
    is_partial = True

    def __init__(self, paths: Iterable[str], default_namespace: str, now: datetime | None = None) -> None:
        self._default_namespace = default_namespace
        self._saved: dict[Kind, list[Resource]] = defaultdict(list)
        self._custom: dict[tuple[str, str, str], Document] = {}
        self._values: dict[str, MetricValue] = {}
        self._logs: list[str] = []
        self._lines: dict[datetime, Sequence[LogLine]] = {}  # by the time from which their year is told
        self._undecoded: dict[Kind, list[Undecoded]] = defaultdict(list)
        self._undecoded_values: dict[str, str] = {}  # why, by the metric's name if that is known
        self._complaints: list[str] = []
        self.account = FileAccount()
        self.passed_over: list[str] = []  # a line for each file that may have been meant for us
        self._copies = Copies(self.passed_over)
        pasted = []
        for name, document in read_documents(paths, self.passed_over):
            if isinstance(document, Log):
                self._logs.append(document.text)
            if isinstance(document, PastedHpas):
                pasted.append((name, document.text))
            self._add_all(objects_of(document), name)
        # kubectl describe shows more than a row does, and the object itself more than either.
        for name, text in sorted(pasted, key=lambda each: "Reference:" not in each[1]):
            self._add_all(self._not_yet_saved(objects_in(text, now or datetime.now(UTC))), name)
        for kind, resource in self._copies:
            self._saved[kind].append(resource)
        if self._complaints and not self._saved and not self.account.has_records:
            raise BadInput(self._complaints[0])
        self.passed_over += self._complaints
        present = {*self._saved, *self._undecoded}
        self._indexes = {kind: Index(self._saved.get(kind, ()), self._undecoded[kind]) for kind in present}
        self._default_replicas()

    @property
    def saved_at(self) -> datetime | None:
        """Metrics are sampled as they are saved, and the autoscaler's status is rewritten every ten seconds."""
        samples = self._saved.get(kinds.POD_METRICS, ())
        times = [each.timestamp for each in samples if isinstance(each, PodMetrics)]
        sampled = max(filter(None, [*times, *(value.timestamp for value in self._values.values())]), default=None)
        statuses = (each.time for each in self._saved.get(kinds.CONFIG_MAP, ()) if isinstance(each, AutoscalerStatus))
        written = sampled or max(filter(None, [*statuses, self.account.saved_at]), default=None)
        logged = (line.time for text in self._logs for line in log_lines(text, datetime.now(UTC)))
        return written or (None if self._indexes else max(logged, default=None))

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        index = self._indexes.get(kind)
        if index is None or not index.read(namespace, name=name):
            return _not_saved(f"{kind.short}/{name}" if name else kind.resource)
        # Samples are matched to pods by name, since saved ones may lack labels.
        return index.read(namespace, EVERYTHING if kind is kinds.POD_METRICS else selector, name)

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread:
        if kind := kinds.known_kind(target.kind, target.api_version):
            found = self.list(kind, namespace, name=target.name)
            if isinstance(found, Unread):
                return found if found.is_failure else _lacking(target)
            return found[0] if isinstance(found[0], Workload) else _lacking(target)
        document = self._custom.get((target.kind, namespace, target.name))
        scale = self._custom.get(("Scale", namespace, target.name))
        if document is None and scale is None:
            return _lacking(target)
        try:
            names = {"kind": target.kind, "apiVersion": target.api_version}
            return with_reckonable_times(decode_custom_workload((document or scale or {}) | names, scale))
        except MALFORMED as error:
            return Unread(f"{target.kind} {target.name}", f"it can't be decoded: {reason_of(error)}", Gap.UNDECODABLE)

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        index = self._indexes.get(kinds.EVENT)
        return index.events_about(namespace, kind, name) if index else _not_saved(kinds.EVENT.resource)

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        if reason := self._undecoded_values.get(metric.name.lower()) or self._undecoded_values.get(""):
            return Unread(f"metric {metric.label}", f"a value can't be decoded: {reason}", Gap.UNDECODABLE)
        values = [value for value in self._values.values() if _is_value_of(value, namespace, metric)]
        if values and metric.type == "External" and self._is_claimed_twice(namespace, metric, values):
            return Unread(f"metric {metric.label}", "the saved values don't say which HPA they are for", Gap.NOT_SAVED)
        return values or _not_saved(f"metric {metric.label}")

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        """Every node runs some pod, so none at all means that they weren't saved."""
        index = self._indexes.get(kinds.POD)
        if index and not node:
            return index.pods_on(node)  # the unscheduled ones
        return (index.pods_on(node) if index else ()) or _not_saved(f"the pods on {node}" if index else "pods")

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread:
        if now not in self._lines:
            lines = (line for text in self._logs for line in log_lines(text, now))
            self._lines[now] = sorted(lines, key=lambda line: line.time)
        return self._lines[now] or _not_saved("the autoscaler's log")

    def _is_claimed_twice(self, namespace: str, metric: Metric, values: Sequence[MetricValue]) -> bool:
        """External values carry no namespace, and often no labels: KEDA calls many metrics s0-prometheus."""
        hpas = (hpa for hpa in self._saved.get(kinds.HPA, ()) if isinstance(hpa, Hpa))
        return any(
            (hpa.namespace, other.selector) != (namespace, metric.selector)
            and any(_is_value_of(value, hpa.namespace, other) for value in values)
            for hpa in hpas
            for other in hpa.metrics
        )

    def _default_replicas(self) -> None:
        """The API server makes it one, but a manifest leaves it out for an autoscaler: then the count is unknown."""
        saved = [*self._saved.get(kinds.HPA, ()), *self._saved.get(kinds.SCALED_OBJECT, ())]
        targets = [(each.namespace, each.spec.scale_target_ref) for each in saved if isinstance(each, Hpa)]
        targets += [(each.namespace, each.workload) for each in saved if isinstance(each, ScaledObject)]
        scaled = {(namespace, target.kind.lower(), target.name) for namespace, target in targets}
        pods = self._indexes.get(kinds.POD, Index(()))
        for each in (each for kind in kinds.WORKLOAD_KINDS for each in self._saved.get(kind, ())):
            if not isinstance(each, Workload) or each.spec.replicas is not None or each.running:
                continue
            is_scaled = (each.namespace, each.kind.lower(), each.name) in scaled
            if not is_scaled and not pods.find(each.namespace, each.spec.selector or EVERYTHING):
                each.spec.replicas = 1

    def _not_yet_saved(self, pasted: Iterable[Document]) -> Iterator[Document]:
        saved = {(each.namespace, each.name) for kind, each in self._copies if kind is kinds.HPA}
        saved |= {("", name) for _, name in saved}  # a row may not give its namespace
        for item in pasted:
            about = item.get("involvedObject") or item["metadata"]
            if (item["metadata"]["namespace"] or "", about["name"]) not in saved:
                yield item

    def _add_all(self, items: Iterable[Document], file: str) -> None:
        item: Document = {}
        try:
            for item in items:
                self._add(item, file)
        except MALFORMED as error:
            raise BadInput(_complaint(file, item, error)) from None

    def _add(self, item: Document, file: str) -> None:
        name, version = item.get("kind", ""), item.get("apiVersion", "")
        check_kind(str(name), str(version or ""))
        if is_other_autoscaler(item):
            self.passed_over.append(f"{file} has a {name[:60]}, an autoscaler that scalewhy doesn't know")
        respell_object(item)
        if name in ("MetricValue", "ExternalMetricValue"):
            self._add_value(item, file)
            return
        if not name:
            self._complaints += (f"{file}: {each}" for each in self.account.add(respelled_reply(item)))
        metadata = item.get("metadata")
        if not isinstance(name, str) or not isinstance(metadata, dict):
            return
        # An HPA beside such a manifest names it by the old group, under which it is found as any other kind is.
        is_old = version == "extensions/v1beta1" and name in ("Deployment", "ReplicaSet", "DaemonSet")
        kind = kinds.EVENT if name == "Event" else kinds.known_kind(name, "apps/v1" if is_old else version)
        if not metadata.get("namespace") and (kind is None or kind.is_namespaced):
            item = item | {"metadata": metadata | {"namespace": self._default_namespace}}
        if kind:
            self._add_object(kind, item, file)
        if is_old or (kind is None and name != "Secret"):
            self._custom[name, str(item["metadata"]["namespace"]), str(metadata.get("name"))] = item

    def _add_object(self, kind: Kind, item: Document, file: str) -> None:
        try:
            stored = as_stored(kind, item)
            self._copies.add(kind, with_reckonable_times(decode(kind, stored)), stored, file)
        except MALFORMED as error:
            self._undecoded[kind].append(Undecoded.of(kind, item, error))
            self._complaints.append(_complaint(file, item, error))

    def _add_value(self, item: Document, file: str) -> None:
        try:
            value = with_reckonable_times(convert(item, MetricValue))
        except MALFORMED as error:
            name = item.get("metricName") or value_at(item, ("metric", "name"))
            self._undecoded_values[name.lower() if isinstance(name, str) else ""] = reason_of(error)
            self._complaints.append(_complaint(file, item, error))
        else:
            self._values[repr((value.name, value.described_object, value.metric_labels))] = value


def objects_of(document: object) -> Iterator[Document]:
    """The objects in a document. Items of a typed list have no kind of their own."""
    if isinstance(document, list):
        yield from (item for each in document for item in objects_of(each))
    elif isinstance(document, dict) and _is_list(document):
        implied = {"kind": document["kind"].removesuffix("List"), "apiVersion": document.get("apiVersion", "")}
        yield from objects_of([implied | item for item in document.get("items") or ()])
    elif isinstance(document, dict):
        yield document


def _is_list(document: Document) -> bool:
    """With a name, it is a custom resource, such as an AllowList."""
    return str(document.get("kind", "")).endswith("List") and not value_at(document, ("metadata", "name"))


def _complaint(file: str, item: Document, error: Exception) -> str:
    metadata = item.get("metadata")
    name = metadata.get("name", "") if isinstance(metadata, dict) else ""
    what = " ".join(f"{item.get('kind', '')} {name}".split())[:300]
    return f"{file}: {what or 'a document'}: {reason_of(error)}"


def _is_value_of(value: MetricValue, namespace: str, metric: Metric) -> bool:
    about = value.described_object
    if value.name.lower() != metric.name.lower() or (metric.type == "External") == bool(about.name):
        return False
    if metric.type == "External":
        return not value.metric_labels or metric.selector.matches(metric.selector.match_labels | value.metric_labels)
    wanted = metric.described or ObjectName(about.name, "Pod")
    return about.namespace in ("", namespace) and about.name == wanted.name and about.kind in ("", wanted.kind)


def _lacking(target: ObjectName) -> Unread:
    version = "" if kinds.known_kind(target.kind, target.api_version) else f" of {target.api_version}"
    return _not_saved(f"{target.kind} {target.name}{version}")


def _not_saved(source: str) -> Unread:
    return Unread(source, "not in these files", Gap.NOT_SAVED)
