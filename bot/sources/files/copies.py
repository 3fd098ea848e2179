"""Of several saved copies of one object, the one to go by. The order of file names decides only a tie."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.sources.decode import Document
from bot.sources.files.manifests import is_stored
from playbooks.model.hpa import Hpa
from playbooks.model.kinds import Kind
from playbooks.model.meta import Resource
from playbooks.model.pods import PodMetrics
from playbooks.model.workloads import Workload


@dataclass(frozen=True)
class _Copy:
    resource: Resource
    file: str
    is_stored: bool
    rank: tuple[float, ...]


class Copies:
    def __init__(self, passed_over: list[str]) -> None:
        self._passed_over, self._best = passed_over, dict[tuple[Kind, str, str], _Copy]()

    def add(self, kind: Kind, resource: Resource, document: Document, file: str) -> None:
        key, new = (kind, resource.namespace, resource.name), _Copy(resource, file, *_standing(resource, document))
        old = self._best.setdefault(key, new)
        dropped, kept = sorted((old, new), key=lambda each: (each.is_stored, each.rank))
        self._best[key] = kept
        if _are_rivals(dropped, kept):
            name = f"{kind.short}/{resource.namespace}/{resource.name}"
            self._passed_over.append(f"{name} in {dropped.file}, for the different one in {kept.file}")

    def __iter__(self) -> Iterator[tuple[Kind, Resource]]:
        return ((kind, copy.resource) for (kind, *_), copy in self._best.items())


def _standing(resource: Resource, document: Document) -> tuple[bool, tuple[float, ...]]:
    """The cluster's own copy over a manifest, a later one over an earlier, and a whole one over a patch."""
    version = str(document["metadata"].get("resourceVersion", ""))
    sampled = resource.timestamp.timestamp() if isinstance(resource, PodMetrics) and resource.timestamp else 0
    is_whole = not isinstance(resource, Workload) or resource.spec.selector is not None
    is_number = version.isdecimal() and len(version) < 20
    return is_stored(document) or bool(document.get("status")), (int(version) if is_number else 0, sampled, is_whole)


def _are_rivals(dropped: _Copy, kept: _Copy) -> bool:
    """Such as two overlays, or two clusters. An object's own manifest or earlier state is no surprise."""
    one, other = dropped.resource, kept.resource
    if not isinstance(one, Hpa | Workload) or not isinstance(other, Hpa | Workload) or one.spec == other.spec:
        return False
    is_earlier = one.metadata.uid and one.metadata.uid == other.metadata.uid and dropped.rank < kept.rank
    return dropped.is_stored == kept.is_stored and not is_earlier
