"""Rebuilds HPAs from what `kubectl describe hpa` and `kubectl get hpa` print. Upstream: kubectl's describe.go."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.sources.decode import Document
from playbooks.model import kinds
from playbooks.model.hpa import LEFT_OUT

_NAME = r"[a-z0-9][a-z0-9.-]*"
_ROW = re.compile(
    rf"^[ \t]*(?:(?P<namespace>{_NAME})[ \t]+)?(?:horizontalpodautoscaler\.autoscaling/)?(?P<name>{_NAME})[ \t]+"
    rf"(?P<reference>[A-Za-z]+/{_NAME})[ \t]+(?P<targets>\S.{{0,400}}?)[ \t]+(?P<min>\d+|<unset>)[ \t]+"
    r"(?P<max>\d+)[ \t]+(?P<count>\d+)[ \t]+\d\w*[ \t]*$",
    re.MULTILINE,
)
_TARGET = re.compile(r"(?:(?P<name>[\w./-]+): )?(?P<current>\S+)/(?P<target>\S+?)(?P<average> \(avg\))?")
_METRIC = re.compile(
    r'(?:resource (?P<resource>\S+)(?: of container "(?P<container>[^"]+)")?|"(?P<metric>[^"]+)")'
    r"(?: on (?P<on>[^\s:]+))?\s*(?P<how>\([^)]*\))?:\s+(?P<current>\S+)(?: \((?P<raw>\S+)\))? / (?P<target>\S+)"
)
_CONDITION = re.compile(r"^\s+([A-Z]\w+)\s+(True|False|Unknown)\s+(\w+)[ \t]*(.*)", re.MULTILINE)
_EVENT = re.compile(r"^\s+(Normal|Warning)\s+(\w+)\s+(\w+)(?: \(x(\d+) over (\w+)\))?\s+\S+\s+(.*)", re.MULTILINE)
_POLICY = re.compile(r"Type:\s+(\w+)\s+Value:\s+(\d+)\s+Period:\s+(\d+) seconds")
_UNSHOWN = {
    "metric": {"name": "the metrics that the row leaves out"},
    "target": {"type": "AverageValue", "averageValue": "1"},
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}


def is_pasted_hpa(head: str) -> bool:
    return bool(_field(head, "Reference") and _field(head, "Max replicas")) or bool(_ROW.search(head))


def objects_in(text: str, now: datetime) -> Iterator[Document]:
    """The HPAs, and the events that `describe` lists with their ages."""
    for part in re.split(r"^(?=[ \t]*Name:[ \t])", text, flags=re.MULTILINE):
        if _field(part, "Reference") and _field(part, "Max replicas").isdecimal():
            hpa = _described(part)
            yield hpa
            yield from _events(part, hpa["metadata"], now)
    # Under --watch a row is printed again at each change, and the last is the present.
    rows = {(row["namespace"], row["name"]): row for row in _ROW.finditer(text)}
    yield from map(_from_row, rows.values())


def _described(text: str) -> Document:
    metrics = [_described_metric(found) for found in _METRIC.finditer(text)]
    if target := _field(text, "Target CPU utilization"):
        metrics.append(_metric("Resource", {"name": "cpu"}, _field(text, "Current CPU utilization"), target))
    counts = re.search(r"pods:\s+(\d+) current / (\d+) desired", text)
    hpa = _hpa(_field(text, "Name"), _field(text, "Namespace"), _field(text, "Reference"), metrics)
    hpa["spec"] |= _bounds(_field(text, "Min replicas"), _field(text, "Max replicas")) | _behavior(text)
    hpa["status"] |= {"currentReplicas": int(counts[1]), "desiredReplicas": int(counts[2])} if counts else {}
    keys = ("type", "status", "reason", "message")
    hpa["status"]["conditions"] = [dict(zip(keys, found, strict=True)) for found in _CONDITION.findall(text)]
    if owner := re.search(rf"scaledobject\.keda\.sh/name=({_NAME})", text):
        hpa["metadata"]["ownerReferences"] = [{"kind": kinds.SCALED_OBJECT.name, "name": owner[1], "controller": True}]
    return hpa


def _described_metric(found: re.Match[str]) -> tuple[Document, Document]:
    figures, is_total = (found["current"], found["target"]), found["how"] == "(target value)"
    if found["container"]:
        return _metric("ContainerResource", {"name": found["resource"], "container": found["container"]}, *figures)
    if found["resource"]:
        return _metric("Resource", {"name": found["resource"]}, *figures)
    named = {"metric": {"name": found["metric"]}}
    if found["on"] and found["on"] != "pods":
        kind, _, name = found["on"].partition("/")
        return _metric("Object", named | {"describedObject": {"kind": kind, "name": name}}, *figures, is_total=is_total)
    return _metric("Pods" if found["on"] else "External", named, *figures, is_total=is_total)


def _behavior(text: str) -> Document:
    sections = re.findall(r"Scale (Up|Down):\s*\n(.*?)(?=Scale Down:|pods:|\Z)", text, re.DOTALL)
    behavior = {}
    for direction, section in sections:
        window = _field(section, "Stabilization Window").removesuffix(" seconds")
        behavior[f"scale{direction}"] = {
            "stabilizationWindowSeconds": int(window) if window.isdecimal() else None,
            "selectPolicy": _field(section, "Select Policy") or None,
            "policies": [{"type": t, "value": int(v), "periodSeconds": int(p)} for t, v, p in _POLICY.findall(section)],
        }
    return {"behavior": behavior} if behavior else {}


def _events(text: str, about: Document, now: datetime) -> Iterator[Document]:
    for at, (kind, reason, age, count, first_age, message) in enumerate(_EVENT.findall(text)):
        yield {
            "kind": kinds.EVENT.name,
            "metadata": {"name": f"{about['name']}.{at}", "namespace": about["namespace"]},
            "involvedObject": {"kind": kinds.HPA.name, "name": about["name"]},
            "type": kind,
            "reason": reason,
            "message": message,
            "count": int(count or 1),
            "firstTimestamp": _ago(first_age or age, now),
            "lastTimestamp": _ago(age, now),
        }


def _from_row(row: re.Match[str]) -> Document:
    shown, _, more = row["targets"].partition(" + ")
    targets = [found for each in shown.split(", ") if (found := _TARGET.fullmatch(each))]
    metrics = [_listed_metric(found, place) for place, found in enumerate(targets, 1)]
    if more or not targets:
        # Without a value for it, the replay can't be sure of any count.
        metrics.append(({"type": "Pods", "pods": _UNSHOWN}, {}))
    hpa = _hpa(row["name"], row["namespace"], row["reference"], metrics)
    is_named = bool(targets) and all(found["name"] for found in targets) and not more
    hpa["metadata"]["annotations"] = {LEFT_OUT: "behavior" if is_named else "behavior names"}
    hpa["spec"] |= _bounds(row["min"], row["max"])
    hpa["status"] |= {"currentReplicas": int(row["count"]), "desiredReplicas": int(row["count"])}
    return hpa


def _listed_metric(found: re.Match[str], place: int) -> tuple[Document, Document]:
    """Only resources have their names in a row, and only from kubectl 1.30."""
    figures, name = (found["current"], found["target"]), found["name"] or f"metric {place}"
    if found["name"] or found["target"].endswith("%"):
        return _metric("Resource", {"name": name}, *figures)
    return _metric("External" if found["average"] else "Pods", {"metric": {"name": name}}, *figures)


def _metric(
    kind: str, source: Document, current: str, target: str, *, is_total: bool = False
) -> tuple[Document, Document]:
    """Its entries in the spec and in the status. The controller leaves a failing metric's status empty."""
    key = kind[0].lower() + kind[1:]
    target_type, field = ("Value", "value") if is_total else ("AverageValue", "averageValue")
    if target.endswith("%"):
        target_type, field = "Utilization", "averageUtilization"

    def figure(written: str) -> Document:
        return {field: int(written.removesuffix("%")) if target_type == "Utilization" else written}

    wanted = {"type": kind, key: source | {"target": {"type": target_type, **figure(target)}}}
    is_unknown = not current or current.startswith("<")
    return wanted, {"type": ""} if is_unknown else {"type": kind, key: source | {"current": figure(current)}}


def _hpa(name: str, namespace: str | None, reference: str, metrics: list[tuple[Document, Document]]) -> Document:
    kind, _, target = reference.partition("/")
    version = kinds.KINDS[kind].api_version if kind in kinds.KINDS else ""
    return {
        "apiVersion": kinds.HPA.api_version,
        "kind": kinds.HPA.name,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "scaleTargetRef": {"apiVersion": version, "kind": kind, "name": target},
            "metrics": [wanted for wanted, _ in metrics],
        },
        "status": {"currentMetrics": [current for _, current in metrics if current]},
    }


def _bounds(minimum: str, maximum: str) -> Document:
    return {"minReplicas": int(minimum) if minimum.isdecimal() else 1, "maxReplicas": int(maximum)}


def _field(text: str, label: str) -> str:
    found = re.search(rf"^[ \t]*{label}:[ \t]*(.*)", text, re.MULTILINE)
    return found[1].strip() if found else ""


def _ago(age: str, now: datetime) -> str:
    seconds = sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d{1,3})([smhdy])", age))
    return (now - timedelta(seconds=seconds)).isoformat()
