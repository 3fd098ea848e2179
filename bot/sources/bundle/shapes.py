"""From typed facts back to the APIs' own JSON: the inverse of `decode` and `aws_replies`."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from functools import cache
from typing import Any

import msgspec

from bot.sources.aws_replies import READS
from bot.sources.decode import Document
from playbooks.model import kinds
from playbooks.model.autoscaler_reports import AutoscalerStatus
from playbooks.model.aws.machines import Console, Instance, Nodegroup
from playbooks.model.hpa import Hpa
from playbooks.model.keda import ScaledObject
from playbooks.model.kinds import Kind
from playbooks.model.meta import Resource
from playbooks.model.quantity import Quantity
from playbooks.model.workloads import Workload

_OURS = ("written_spec", "written_affinity")  # no API has these
_REQUIRED = object()


def plain(value: Any) -> Any:
    """A field at its default is left out: the API may never have said it."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, msgspec.Struct):
        fields = ((key, plain(getattr(value, name)), default) for name, key, default in _fields(type(value)))
        return {key: written for key, written, default in fields if written != default}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.text if isinstance(value, Quantity) else msgspec.to_builtins(value)


def object_of(kind: Kind, resource: Resource) -> Document:
    names = {"apiVersion": kind.api_version, "kind": kind.name}
    document: Document = names | plain(resource) | names
    if isinstance(resource, Hpa | ScaledObject):
        document["spec"] = plain(resource.written_spec)
    elif isinstance(resource, AutoscalerStatus):
        return names | {"metadata": document["metadata"], "data": {"status": _status(resource)}}
    elif isinstance(resource, Workload):
        spec = document.setdefault("spec", {})
        if resource.written_affinity is not None:
            spec.setdefault("template", {}).setdefault("spec", {})["affinity"] = plain(resource.written_affinity)
        if kind is kinds.REPLICATION_CONTROLLER and "selector" in spec:
            spec["selector"] = spec["selector"].get("matchLabels", {})
    return document


def custom_workload_of(workload: Workload) -> Document:
    spec, status, selector = dict[str, Any](), dict[str, Any](), workload.spec.selector
    if workload.spec.replicas is not None:
        spec["replicas"] = workload.spec.replicas
    if workload.status:
        status["replicas"] = workload.status.replicas
    if selector and selector.match_labels:
        spec["selector"] = plain(selector)
    elif selector:
        status["selector"] = str(selector)
    names = {"apiVersion": workload.api_version, "kind": workload.kind}
    return names | {"metadata": plain(workload.metadata), "spec": spec, "status": status}


def reply_of(record: type, records: Sequence[Any]) -> Document:
    items, key = plain(list(records)), READS[record].reply_key
    if record is Console:
        return dict(items[0])
    return {key: items[0] if record is Nodegroup else [{"Instances": items}] if record is Instance else items}


def _status(status: AutoscalerStatus) -> Document:
    """Still to be made into text, once its messages are free of secrets."""
    if status.time is None:
        return {}
    standings = {"clusterWide": plain(status.cluster_wide), "nodeGroups": plain(status.node_groups)}
    return {"time": f"{status.time.astimezone(UTC):%Y-%m-%d %H:%M:%S} +0000 UTC", "autoscalerStatus": "", **standings}


@cache
def _fields(struct: type[msgspec.Struct]) -> list[tuple[str, str, object]]:
    def default(field: msgspec.structs.FieldInfo) -> object:
        if field.required:
            return _REQUIRED
        return plain(field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory())

    fields = msgspec.structs.fields(struct)
    return [(field.name, field.encode_name, default(field)) for field in fields if field.name not in _OURS]
