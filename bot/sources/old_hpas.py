"""A v1 or v2beta1 HPA in the v2 shape. v1 keeps all but the cpu target in annotations, spelled as v2beta1."""

import json
from typing import Any

Document = dict[str, Any]
_PREFIX = "autoscaling.alpha.kubernetes.io/"
_SOURCES = ("resource", "containerResource", "pods", "object", "external")


def as_v2(hpa: Document) -> Document:
    spec, status, version = dict(hpa.get("spec", {})), dict(hpa.get("status", {})), hpa.get("apiVersion")
    if version == "autoscaling/v1":
        annotations = hpa.get("metadata", {}).get("annotations", {})

        def stored(name: str) -> Any:
            return json.loads(annotations.get(_PREFIX + name, "[]"))

        spec["metrics"] = stored("metrics") + _cpu("target", spec.pop("targetCPUUtilizationPercentage", None))
        current_cpu = _cpu("current", status.get("currentCPUUtilizationPercentage"))
        status |= {"conditions": stored("conditions"), "currentMetrics": stored("current-metrics") or current_cpu}
        if behavior := stored("behavior"):
            spec["behavior"] = _lower_keys(behavior)
    if version in ("autoscaling/v1", "autoscaling/v2beta1"):
        spec["metrics"] = [_metric(entry, "target") for entry in spec.get("metrics", [])]
        status["currentMetrics"] = [_metric(entry, "current") for entry in status.get("currentMetrics", [])]
    return hpa | {"spec": spec, "status": status}


def _cpu(side: str, percent: int | None) -> list[Document]:
    if percent is None:
        return []
    return [{"type": "Resource", "resource": {"name": "cpu", f"{side}AverageUtilization": percent}}]


def _metric(entry: Document, side: str) -> Document:
    """`side` is "target" for the spec and "current" for the status."""
    key = next((key for key in _SOURCES if entry.get(key)), None)
    if key is None:
        return {}
    old = entry[key]
    average = old.get(f"{side}AverageValue", old.get("averageValue"))
    spellings = {"averageUtilization": old.get(f"{side}AverageUtilization"), "averageValue": average}
    spellings["value"] = old.get(f"{side}Value") if average is None else None
    figures = {name: value for name, value in spellings.items() if value is not None}
    if side == "target":
        names = {"averageUtilization": "Utilization", "averageValue": "AverageValue", "value": "Value"}
        figures = {"type": names.get(next(iter(figures), ""), ""), **figures}
    new = {name: old[name] for name in ("name", "container") if name in old}
    if "metricName" in old:
        selector = old.get("selector") or old.get("metricSelector")
        new["metric"] = {"name": old["metricName"], **({"selector": selector} if selector else {})}
    if key == "object":
        new["describedObject"] = old["target"]
    return {"type": entry.get("type", ""), key: new | {side: figures}}


def _lower_keys(value: Any) -> Any:
    """The behavior annotation is written with Go's field names."""
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _lower_keys(item) for key, item in value.items() if item is not None}
    return [_lower_keys(item) for item in value] if isinstance(value, list) else value
