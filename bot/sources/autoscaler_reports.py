"""Cluster Autoscaler's status, in YAML (from 1.30) or as text."""

import re
from contextlib import suppress
from typing import Any

from bot import yaml_text

_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.\d+)? ([+-]\d\d)(\d\d)")
_TEXT_HEADING = "Cluster-autoscaler status at"
_ASPECTS = {"Health": "health", "ScaleUp": "scaleUp", "ScaleDown": "scaleDown"}


def status_fields(text: object) -> dict[str, Any]:
    """In the YAML form's shape. Empty for anything else, since any ConfigMap may have a key named status."""
    if not isinstance(text, str):
        return {}
    if text.lstrip().startswith(_TEXT_HEADING):
        return _from_text(text)
    with suppress(*yaml_text.UNREADABLE):
        found = (
            next(yaml_text.load_all(text, {"time", "name"}.__contains__), None) if "autoscalerStatus" in text else None
        )
        if isinstance(found, dict):
            return {key: found.get(key) for key in ("clusterWide", "nodeGroups")} | {
                "time": _time(str(found.get("time")))
            }
    return {}


def _from_text(text: str) -> dict[str, Any]:
    cluster_wide: dict[str, Any] = {}
    groups: list[dict[str, Any]] = []
    standing, aspect = cluster_wide, {}
    for key, _, value in (line.strip().partition(":") for line in text.splitlines()):
        if key == "Name":
            groups.append(standing := {"name": value.strip()})
        elif key in _ASPECTS:
            aspect = standing[_ASPECTS[key]] = {"status": value.strip().partition(" ")[0]}
            if key == "Health":
                figures = {name: int(count) for name, count in re.findall(r"(\w+)=(\d{1,9})", value)}
                aspect |= {"nodeCounts": _counts(figures), **figures}
        elif key == "LastTransitionTime":
            aspect["lastTransitionTime"] = _time(value)
    return {"time": _time(text.lstrip().partition("\n")[0]), "clusterWide": cluster_wide, "nodeGroups": groups}


def _counts(found: dict[str, int]) -> dict[str, Any]:
    registered = {
        "total": found.get("registered"),
        "ready": found.get("ready"),
        "unready": {"total": found.get("unready")},
    }
    return {"registered": registered, "longUnregistered": found.get("longUnregistered")}


def _time(text: str) -> str | None:
    found = _GO_TIME.search(text)
    return f"{found[1]}T{found[2]}{found[3]}:{found[4]}" if found and not found[1].startswith("0001") else None
