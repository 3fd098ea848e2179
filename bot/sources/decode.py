"""From API documents to typed facts, for the live source and saved files alike."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from bot.sources.autoscaler_reports import status_fields
from bot.sources.old_hpas import as_v2
from bot.sources.undecoded import Undecoded, whole_or_unread
from playbooks.model import kinds
from playbooks.model.attachments import CsiNode, DisruptionBudget, PersistentVolume, StorageClass, VolumeClaim
from playbooks.model.autoscaler_reports import AutoscalerStatus
from playbooks.model.cluster import ApiService, Event, Node
from playbooks.model.hpa import Hpa
from playbooks.model.karpenter import NodeClaim, NodePool
from playbooks.model.keda import ScaledObject
from playbooks.model.kinds import Kind
from playbooks.model.meta import Resource
from playbooks.model.pods import Pod, PodMetrics
from playbooks.model.quantity import Quantity
from playbooks.model.selector import Selector
from playbooks.model.steps import value_at
from playbooks.model.unread import Unread
from playbooks.model.workloads import Workload

T = TypeVar("T")
Document = dict[str, Any]

_TYPES: dict[Kind, type[Resource]] = {
    kinds.HPA: Hpa,
    kinds.SCALED_OBJECT: ScaledObject,
    kinds.POD: Pod,
    kinds.POD_METRICS: PodMetrics,
    kinds.EVENT: Event,
    kinds.NODE: Node,
    kinds.API_SERVICE: ApiService,
    kinds.DAEMON_SET: Workload,
    kinds.BUDGET: DisruptionBudget,
    kinds.VOLUME_CLAIM: VolumeClaim,
    kinds.VOLUME: PersistentVolume,
    kinds.STORAGE_CLASS: StorageClass,
    kinds.CSI_NODE: CsiNode,
    kinds.NAMESPACE: Resource,
    kinds.NODE_POOL: NodePool,
    kinds.NODE_CLAIM: NodeClaim,
    **dict.fromkeys(kinds.WORKLOAD_KINDS, Workload),
}
_EVENT_FIELDS = {
    "regarding": "involvedObject",
    "note": "message",
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
    "deprecatedSource": "source",
    "reportingController": "reportingComponent",
}
_CPU_AT_80 = {
    "type": "Resource",
    "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}},
}
# What a document of the wrong shape raises on its way through here.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


def quantity_hook(_: type, written: object) -> Quantity:
    return Quantity(written)


def convert(document: object, into: type[T]) -> T:
    return msgspec.convert(without_nulls(document), into, dec_hook=quantity_hook)


def decode(kind: Kind, document: Document) -> Resource:
    if kind is kinds.CONFIG_MAP:  # only the autoscaler's status is kept: others may hold secrets
        fields = status_fields(value_at(document, ("data", "status")))
        names = {key: document["metadata"].get(key) for key in ("name", "namespace")}
        return convert({"kind": kind.name, "metadata": names, **fields}, AutoscalerStatus)
    document = without_nulls(document) | {"kind": kind.name}
    spec = document.get("spec", {})
    if kind is kinds.HPA:
        document = as_v2(document)
        spec = document["spec"] | {"metrics": document["spec"].get("metrics") or [_CPU_AT_80]}
    if kind is kinds.REPLICATION_CONTROLLER and "selector" in spec:
        spec = spec | {"selector": {"matchLabels": spec["selector"]}}
    if kind is kinds.ROLLOUT and (in_force := value_at(document, ("status", "selector"))):
        # The HPA goes by this one, which under blue-green names the active version only.
        spec = spec | {"selector": msgspec.to_builtins(Selector.parse(in_force))}
    if kind is kinds.EVENT:
        document = _as_core_event(document)
    document |= {"apiVersion": kind.api_version, "spec": spec, "writtenSpec": spec}
    document["writtenAffinity"] = value_at(spec, ("template", "spec", "affinity"))
    return msgspec.convert(document, _TYPES[kind], dec_hook=quantity_hook)


def _as_core_event(document: Document) -> Document:
    """events.k8s.io has other names for the same fields, and its recorder counts repeats in a series."""
    renamed = {ours: document[theirs] for theirs, ours in _EVENT_FIELDS.items() if theirs in document}
    series = document.get("series", {})
    repeats = {"count": series.get("count"), "lastTimestamp": series.get("lastObservedTime")}
    return document | renamed | {key: value for key, value in repeats.items() if value}


def try_decode(kind: Kind, document: Document) -> Resource | Undecoded:
    try:
        return decode(kind, document)
    except MALFORMED as error:
        return Undecoded.of(kind, document, error)


def decode_all(kind: Kind, documents: Iterable[Document]) -> Sequence[Resource] | Unread:
    return gathered(try_decode(kind, each) for each in documents)


def gathered(items: Iterable[Resource | Undecoded]) -> Sequence[Resource] | Unread:
    listed = list(items)
    found = [each for each in listed if not isinstance(each, Undecoded)]
    return whole_or_unread(found, (each for each in listed if isinstance(each, Undecoded)))


def decode_custom_workload(document: Document, scale: Document | None) -> Workload:
    """A custom resource may hold anything, so without its Scale only the usual paths are tried."""
    source = scale or document
    selector = next(filter(None, (value_at(source, ("status", key)) for key in ("selector", "labelSelector"))), None)
    if isinstance(selector, str):
        selector = msgspec.to_builtins(Selector.parse(selector))
    elif not scale and value_at(document, ("spec", "selector", "matchLabels")):
        selector = document["spec"]["selector"]

    def count(section: str) -> int | None:
        found = value_at(source, (section, "replicas"))
        return found if isinstance(found, int) else 0 if scale else None

    shaped = {key: document[key] for key in ("kind", "apiVersion", "metadata")}
    shaped["spec"] = {"replicas": count("spec"), "selector": selector}
    if (running := count("status")) is not None:
        shaped["status"] = {"replicas": running, "updatedReplicas": running}
    return convert(shaped, Workload)


def without_nulls(value: Any) -> Any:
    """Go writes null for many empty things, and to the API null means unset."""
    if isinstance(value, dict):
        # Managed fields are most of an object, and hold none.
        return {
            key: item if key == "fieldsV1" or isinstance(item, str) else without_nulls(item)
            for key, item in value.items()
            if item is not None
        }
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
