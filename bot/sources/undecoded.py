"""An object that can't be decoded. A read that might hold it is unread, and every other read is whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.kinds import Kind
from playbooks.model.secrets import redact
from playbooks.model.selector import Selector
from playbooks.model.steps import value_at
from playbooks.model.unread import Gap, Unread

T = TypeVar("T")
MOST_NAMED = 5
_NAME, _POOL = ("metadata", "name"), ("metadata", "labels", POOL_LABEL)
_CONCERNS: dict[Kind, list[tuple[str, ...]]] = {
    kinds.HPA: [("spec", "scaleTargetRef", "name"), _NAME],
    kinds.SCALED_OBJECT: [("spec", "scaleTargetRef", "name"), _NAME],
    kinds.POD: [("metadata", "namespace"), ("spec", "nodeName")],
    kinds.NODE: [_NAME, ("spec", "providerID"), _POOL],
    kinds.NODE_CLAIM: [_NAME, ("status", "nodeName"), _POOL],
}


@dataclass(frozen=True)
class Undecoded:
    """What could be made out of it. None stands for a part that is damaged too, and so might be anything."""

    kind: Kind
    reason: str
    namespace: str | None
    name: str | None
    labels: dict[str, str] | None
    node: str | None  # a pod's
    subject: str | None  # the name of what an event is about
    concerns: tuple[str, ...]  # as in Unread

    @classmethod
    def of(cls, kind: Kind, document: object, error: Exception) -> "Undecoded":
        labels = value_at(document, ("metadata", "labels")) or {}
        are_labels_whole = isinstance(labels, dict) and all(isinstance(each, str) for each in labels.values())
        return cls(
            kind,
            reason_of(error),
            _text_at(document, "metadata", "namespace"),
            _text_at(document, "metadata", "name") or None,
            labels if are_labels_whole else None,
            _text_at(document, "spec", "nodeName"),
            _text_at(document, "involvedObject", "name") or None,
            _concerns(kind, document),
        )

    def may_match(self, namespace: str, selector: Selector, name: str) -> bool:
        is_there = not namespace or self.namespace in (None, namespace)
        is_named = not name or self.name in (None, name)
        return is_there and is_named and (self.labels is None or selector.matches(self.labels))

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind.short, self.namespace, self.name or "(no name)")))[:300]


@dataclass(frozen=True)
class PartlyRead(Unread):
    undecoded: Sequence[Undecoded] = ()


def whole_or_unread(found: Sequence[T], undecoded: Iterable[Undecoded]) -> Sequence[T] | Unread:
    """Whoever needs the whole list sees a failed read, and whoever searches it gets the rest through `or_empty`."""
    lacking = tuple(undecoded)
    if not lacking:
        return found
    first, names = lacking[0], wording.names([str(each) for each in lacking], MOST_NAMED)
    reason = f"{first} can't be decoded: {first.reason}"
    are_placed = all(each.concerns for each in lacking)
    concerns = tuple(name for each in lacking for name in each.concerns) if are_placed else ()
    return PartlyRead(names, reason, Gap.UNDECODABLE, readable=found, concerns=concerns, undecoded=lacking)


def reason_of(error: Exception) -> str:
    if not isinstance(error, ValueError):
        return "not in the shape that the API gives it"
    return redact(" ".join(str(error).split()))[:300]


def _concerns(kind: Kind, document: object) -> tuple[str, ...]:
    """For the kinds whose lists hold much that has nothing to do with one question."""
    paths = _CONCERNS.get(kind, [_NAME] if kind in kinds.WORKLOAD_KINDS else [])
    found = [value_at(document, path) or "" for path in paths]
    are_whole = all(isinstance(each, str) for each in found) and any(found[:1])
    return tuple(each.rpartition("/")[2] for each in found if each) if are_whole else ()


def _text_at(document: Any, section: str, key: str) -> str | None:
    holder = value_at(document, (section,))
    found = holder.get(key, "") if isinstance(holder, dict) else None
    return found if isinstance(found, str) else None
