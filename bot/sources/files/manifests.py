"""A manifest as the API server would hold it. What the server has stored already is left as it is."""

import json
from difflib import get_close_matches
from typing import Any

from bot.sources.decode import Document, without_nulls
from playbooks.model import kinds
from playbooks.model.kinds import Kind

# All below these keys is text, however it looks.
TEXT_KEYS = frozenset(
    ("name", "namespace", "labels", "annotations", "matchLabels", "nodeSelector", "values", "tolerations", "taints")
)
_ALL_AT_ONCE = {"type": "Percent", "value": 100, "periodSeconds": 15}
_BEHAVIOR: dict[str, Document] = {
    "scaleUp": {
        "stabilizationWindowSeconds": 0,
        "selectPolicy": "Max",
        "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, _ALL_AT_ONCE],
    },
    "scaleDown": {"selectPolicy": "Max", "policies": [_ALL_AT_ONCE]},
}
_V1_TARGET = "targetCPUUtilizationPercentage"
_HPA_FIELDS = {
    "autoscaling/v1": (_V1_TARGET,),
    "autoscaling/v2beta1": ("metrics",),
    "autoscaling/v2beta2": ("metrics", "behavior"),
    "autoscaling/v2": ("metrics", "behavior"),
}
_RULE_FIELDS = ("stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance")
_HOMES = {
    **dict.fromkeys(("minReplicas", "maxReplicas", "metrics", "behavior"), "spec"),
    **dict.fromkeys(_BEHAVIOR, "spec.behavior"),
    **dict.fromkeys(_RULE_FIELDS, "spec.behavior.scaleDown or scaleUp"),
}


def is_stored(document: Document) -> bool:
    return bool(document["metadata"].get("uid") or document["metadata"].get("resourceVersion"))


def as_stored(kind: Kind, document: Document) -> Document:
    if kind is kinds.HPA:
        document = _with_hpa_version(document)
    if is_stored(document) or kind is kinds.CONFIG_MAP:
        return document
    document = dict(_with_text(without_nulls(document)))
    status = document.get("status", {})
    if not any(status.values()) and (kind is kinds.HPA or "expectedPods" in status):
        document.pop("status", None)  # the zeros that --dry-run=client writes for an HPA or a budget
    spec = document.get("spec", {})
    if kind is kinds.HPA:
        _default_hpa(spec)
    elif kind is kinds.POD:
        _default_pod(spec)
    elif kind is kinds.REPLICATION_CONTROLLER and "template" in spec:
        spec.setdefault("selector", spec["template"].get("metadata", {}).get("labels", {}))
    return document


def _with_text(value: Any, is_text: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _with_text(item, is_text or key in TEXT_KEYS) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_text(item, is_text) for item in value]
    return json.dumps(value) if is_text and isinstance(value, int | float) else value


def _with_hpa_version(hpa: Document) -> Document:
    """A field of another version, or a misspelt one, would give way to a default unnoticed. kubectl refuses it too."""
    spec = {key: value for key, value in (hpa.get("spec") or {}).items() if value is not None}
    version = hpa.get("apiVersion") or ("autoscaling/v1" if _V1_TARGET in spec else "autoscaling/v2")
    known = ("scaleTargetRef", "minReplicas", "maxReplicas", *_HPA_FIELDS.get(version, ("metrics", "behavior")))
    for key in sorted(spec.keys() - known):
        if destinations := [each for each, fields in _HPA_FIELDS.items() if key in fields]:
            raise ValueError(f"{version[:40]} has no spec.{key}; {destinations[-1]} has")
    if not is_stored(hpa):  # a newer server may know more fields than these
        if misplaced := sorted(hpa.keys() & {*known, *_HOMES}):
            raise ValueError(f"{misplaced[0]} belongs under {_HOMES.get(misplaced[0], 'spec')}")
        _check_spelling("spec", spec, known)
        _check_spelling("spec.behavior", spec.get("behavior", {}), tuple(_BEHAVIOR))
        for side in _BEHAVIOR:
            _check_spelling(f"spec.behavior.{side}", spec.get("behavior", {}).get(side) or {}, _RULE_FIELDS)
    return hpa | {"apiVersion": version}


def _check_spelling(path: str, section: Document, known: tuple[str, ...]) -> None:
    for key in sorted(section.keys() - known):
        if key in _HOMES:
            raise ValueError(f"{path}.{key} belongs under {_HOMES[key]}")
        longer = [each for each in known if each.startswith(key)]
        if near := get_close_matches(key[:60], known, 1, cutoff=0.75) or longer:
            raise ValueError(f"{path}.{key[:60]} is unknown. Did you mean {near[0]}?")


def _default_hpa(spec: Document) -> None:
    spec.setdefault("minReplicas", 1)
    if "behavior" in spec:
        spec["behavior"] = {side: rules | spec["behavior"].get(side, {}) for side, rules in _BEHAVIOR.items()}


def _default_pod(spec: Document) -> None:
    for container in (*spec.get("containers", ()), *spec.get("initContainers", ())):
        if limits := container.get("resources", {}).get("limits"):
            container["resources"]["requests"] = limits | container["resources"].get("requests", {})
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port.get("containerPort", 0))
