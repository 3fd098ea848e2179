"""Several kubeconfig files as one, by kubectl's rules. The kubernetes package lets the last file choose the context."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from kubernetes.config.kube_config import ConfigNode

_SECTIONS = ("clusters", "contexts", "users")


def merged(paths: Sequence[Path]) -> Any:
    """The first file that sets the current context, or defines a name, wins. An empty file sets nothing."""
    current = ""
    sections: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    for path in paths:
        document = (
            next(yaml.load_all(path.read_bytes(), yaml.CSafeLoader), None) or {}
        )  # kubectl too reads only the first
        current = current or document.get("current-context") or ""
        for section, entries in sections.items():
            for entry in document.get(section) or ():
                # The node remembers its file, since relative paths start from there.
                entries.setdefault(entry["name"], ConfigNode(f"{section}/{entry['name']}", entry, str(path)))
    lists = {section: list(entries.values()) for section, entries in sections.items()}
    return ConfigNode("the kubeconfig", {"current-context": current, **lists})


def impersonation_headers(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What kubectl sends for a user's `as` and its companions."""
    if user.get("as"):
        yield "Impersonate-User", str(user["as"])
    if user.get("as-uid"):
        yield "Impersonate-Uid", str(user["as-uid"])
    for group in user.get("as-groups") or ():
        yield "Impersonate-Group", str(group)
    for key, values in (user.get("as-user-extra") or {}).items():
        for value in values:
            yield f"Impersonate-Extra-{quote(key, safe='')}", str(value)
