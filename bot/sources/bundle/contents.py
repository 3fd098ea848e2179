"""One read's result as a file, and back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
import yaml

from bot.sources.aws_replies import records_in
from bot.sources.bundle import queries, shapes
from bot.sources.bundle.consoles import withheld
from bot.sources.bundle.manifest import Query
from bot.sources.bundle.scrubbing import scrubbed
from bot.sources.controller_logs import as_text, log_lines
from bot.sources.decode import Document, convert, decode, decode_custom_workload
from playbooks.model import kinds
from playbooks.model.aws.machines import Console
from playbooks.model.kinds import Kind
from playbooks.model.metrics import MetricValue


def is_known(query: Query) -> bool:
    """A later release may record more within the same format."""
    return bool(kind_of(query)) or query.call in (queries.WORKLOAD, queries.METRIC, queries.LOG, *queries.RECORDS)


def kind_of(query: Query) -> Kind | None:
    """Of the objects that a read lists."""
    others = {queries.EVENTS: kinds.EVENT, queries.PODS_ON: kinds.POD}
    return kinds.KINDS.get(query.kind) if query.call == queries.LIST else others.get(query.call)


def to_file(query: Query, found: Any, *, quotes_boot_logs: bool) -> bytes:
    if query.call == queries.LOG:
        return "".join(f"{as_text(each)}\n" for each in found).encode(errors="replace")
    document = scrubbed(_document(query, found))
    if kind_of(query) is kinds.CONFIG_MAP:
        for item in document["items"]:
            item["data"]["status"] = yaml.safe_dump(item["data"]["status"], sort_keys=False)
    if queries.RECORDS.get(query.call) is Console and not quotes_boot_logs:
        document["Output"] = withheld(document.get("Output", ""))
    return as_json(document)


def from_file(query: Query, data: bytes, now: datetime) -> Any:
    if query.call == queries.LOG:
        return list(log_lines(data.decode(errors="replace"), now))
    document = msgspec.json.decode(data, type=dict[str, Any])
    if record := queries.RECORDS.get(query.call):
        return records_in(document, record, *query.keys[:1])
    if kind := kind_of(query):
        return [decode(kind, item) for item in document["items"]]
    if query.call == queries.METRIC:
        return [convert(item, MetricValue) for item in document["items"]]
    kind = kinds.known_kind(document["kind"], document["apiVersion"])
    if kind and kind not in (*kinds.WORKLOAD_KINDS, kinds.DAEMON_SET):
        raise ValueError(f"a {kind.name} is no workload")
    return decode(kind, document) if kind else decode_custom_workload(document, None)


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def _document(query: Query, found: Any) -> Document:
    if record := queries.RECORDS.get(query.call):
        return shapes.reply_of(record, found)
    if kind := kind_of(query):
        return _list("List", "v1", [shapes.object_of(kind, each) for each in found])
    if query.call == queries.METRIC and query.kind == "External":
        return _list("ExternalMetricValueList", "external.metrics.k8s.io/v1beta1", shapes.plain(list(found)))
    if query.call == queries.METRIC:
        version = "v1beta1" if found[0].metric_name else "v1beta2"
        return _list("MetricValueList", f"custom.metrics.k8s.io/{version}", shapes.plain(list(found)))
    kind = kinds.known_kind(found.kind, found.api_version)
    return shapes.object_of(kind, found) if kind else shapes.custom_workload_of(found)


def _list(kind: str, api_version: str, items: Sequence[Document]) -> Document:
    return {"apiVersion": api_version, "kind": kind, "items": items}
