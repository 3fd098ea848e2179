"""Words that were retyped in a saved file. Left as they are, they would match nothing, and no one would be told."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from bot.sources.decode import Document
from playbooks.model import kinds
from playbooks.model.steps import value_at


@lru_cache(maxsize=4096)
def _bare(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().rstrip(".").lower()


def _by_bare(words: Iterable[str]) -> dict[str, str]:
    return {_bare(word): word for word in words}


_KINDS = _by_bare((*kinds.KINDS, "Service", "Ingress", "Job"))
_LISTS = _by_bare(f"{name}List" for name in (*kinds.KINDS, "MetricValue", "ExternalMetricValue", ""))
_WAITS = [f"{state}{step}" for state in ("Pending", "Terminating") for step in ("", ":Wait", ":Proceed")]
_AWS_WORDS = {
    "StatusCode": _by_bare(("Successful", "Failed", "Cancelled", "InProgress", "PreInService", "MidLifecycleAction")),
    "LifecycleState": _by_bare(("InService", "Standby", "Terminated", *_WAITS)),
    "StateValue": _by_bare(("OK", "ALARM", "INSUFFICIENT_DATA")),
}


def check_kind(name: str, api_version: str) -> None:
    """Unknown kinds are passed over, so a misspelt one is refused, as kubectl refuses it."""
    meant = _KINDS.get(_bare(name)) or _LISTS.get(_bare(name), name)
    if meant != name and api_version and (meant.endswith("List") or kinds.known_kind(meant, api_version)):
        raise ValueError(f"kind {name!r} is spelled {meant}")


def is_other_autoscaler(item: Document) -> bool:
    """Passed over in silence, it would leave a workload that "nothing scales". One meant as an HPA is refused."""
    name, version = str(item.get("kind") or ""), str(item.get("apiVersion") or "")
    if not value_at(item, ("spec", "scaleTargetRef")) or kinds.known_kind(name, version):
        return False
    if not name or "." not in version.partition("/")[0]:
        raise ValueError("an HPA has apiVersion: autoscaling/v2 and kind: HorizontalPodAutoscaler")
    return True


def respell_object(item: Document) -> None:
    metadata = item.get("metadata")
    owners = metadata.get("ownerReferences") if isinstance(metadata, dict) else None
    for part in (metadata, item.get("describedObject"), *(owners if isinstance(owners, list) else ())):
        if isinstance(part, dict):
            if isinstance(namespace := part.get("namespace"), str):
                part["namespace"] = _bare(namespace)
            if isinstance(kind := part.get("kind"), str):
                part["kind"] = _KINDS.get(_bare(kind), kind)
    if isinstance(name := item.get("metricName"), str):
        item["metricName"] = name.strip()


def respelled_reply(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: respelled_reply(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [respelled_reply(item) for item in value]
    return _AWS_WORDS[key].get(_bare(value), value) if key in _AWS_WORDS and isinstance(value, str) else value
