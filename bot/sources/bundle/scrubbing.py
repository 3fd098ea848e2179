"""Takes secrets out of documents. What no struct declares, such as environments and user data, never gets here."""

import json
import re
from typing import Any

from bot.sources.bundle.command_lines import without_command_line
from bot.sources.decode import Document
from playbooks.model.keda import QUERY_KEYS
from playbooks.model.metrics import NOT_SHARED
from playbooks.model.secrets import REMOVED, redact, sounds_secret

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_PLAIN_ANNOTATION = re.compile(
    r"(cluster-autoscaler\.kubernetes\.io|(deployment|controller)\.kubernetes\.io|karpenter\.sh|autoscaling\.keda\.sh"
    r"|rollout\.argoproj\.io|meta\.helm\.sh|kustomize\.toolkit\.fluxcd\.io|scalewhy)/.*|argocd\.argoproj\.io/tracking-id"
    r"|scale-down-deadline"
)
_PLAIN_TAG_VALUES = ("", "true", "false", "owned", "shared")  # a cluster's name in the key may sound secret
_PROSE = re.compile(r"message|errorMessage|Description|Cause|StatusMessage|(Status|State|Suspension)Reason")
_TRIGGER_FIELDS = ("type", "name", "metricType", "useCachedMetrics")
_TRIGGER_SETTINGS = ("type", "mode", "containerName", "timezone", "start", "end")
_TRIGGER_FIGURE = re.compile(r"activation.*|.*(threshold|value|length|count|size|replicas)", re.IGNORECASE)
_FIGURE = re.compile(r"[+-]?[\d.]{1,20}([eE][+-]?\d{1,3}|[a-zA-Z]{0,2})")


def scrubbed(value: Any) -> Any:
    if isinstance(value, list):
        return [scrubbed(item) for item in value]
    return {key: _field(key, item) for key, item in value.items()} if isinstance(value, dict) else value


def _field(key: str, value: Any) -> Any:
    if isinstance(value, str):
        return redact(value) if _PROSE.fullmatch(key) else value
    match key, value:
        case "labels" | "matchLabels" | "nodeSelector" | "metricLabels" | "selector" | "fieldsV1", _:
            return value  # their keys are other people's, and may happen to be those below
        case "annotations", dict():
            return {name: _annotation(name, str(text)) for name, text in value.items()}
        case "containers" | "initContainers", list():
            return [without_command_line(each) for each in value]
        case "triggers", list():
            return [_trigger(each) for each in value]
        case "Tags", list():
            return [_tag(each) for each in value]
    return scrubbed(value)


def _annotation(name: str, text: str) -> str:
    """Every key stays: a patch is spelled differently for an object that has no annotations."""
    if name == _LAST_APPLIED:
        try:
            return json.dumps(_outline(json.loads(text)), separators=(",", ":"))
        except (ValueError, RecursionError):
            return REMOVED
    is_plain = _PLAIN_ANNOTATION.fullmatch(name) and not sounds_secret(name)
    return redact(text) if is_plain or text in ("", "true", "false") else REMOVED


def _trigger(trigger: Document) -> Document:
    kept = {key: value for key, value in trigger.items() if key in _TRIGGER_FIELDS}
    if "metadata" in trigger:
        kept["metadata"] = {key: _setting(key, value) for key, value in trigger["metadata"].items()}
    return kept


def _setting(key: str, value: Any) -> Any:
    if key in QUERY_KEYS:  # a rule reads only these words of it
        return " ".join([REMOVED, *dict.fromkeys(NOT_SHARED.findall(str(value)))])
    if key in _TRIGGER_SETTINGS and isinstance(value, str):
        return redact(value)
    is_figure = _TRIGGER_FIGURE.fullmatch(key) and _FIGURE.fullmatch(str(value)) and not sounds_secret(key)
    return value if is_figure or value == "" else REMOVED


def _tag(tag: Document) -> Document:
    if tag.get("Value", "") in _PLAIN_TAG_VALUES:
        return tag
    return tag | {"Value": REMOVED if sounds_secret(tag["Key"]) else redact(tag["Value"])}


def _outline(value: Any) -> Any:
    """Rules ask only which fields a manifest sets."""
    if isinstance(value, dict):
        return {key: _outline(item) for key, item in value.items() if key != "env"}
    return [_outline(item) for item in value] if isinstance(value, list) else None if value is None else REMOVED
