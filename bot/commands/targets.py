"""A target as people type it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.errors import BadInput
from playbooks.model import kinds

ASKABLE = (kinds.HPA, kinds.SCALED_OBJECT, *kinds.WORKLOAD_KINDS)
_SPELLINGS = {spelling: kind.name for kind in ASKABLE for spelling in (kind.name.lower(), kind.plural, kind.short)} | {
    "so": kinds.SCALED_OBJECT.name,
    "ro": kinds.ROLLOUT.name,
}
_NOT_YET = re.compile(r"(po|pods?|no|nodes?|nodepools?|nodeclaims?|asgs?)")
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")


@dataclass(frozen=True)
class Target:
    name: str
    kind: str = ""  # a Kubernetes kind; lower case if it is none that we know
    namespace: str = ""

    def __str__(self) -> str:
        return f"{kinds.KINDS[self.kind].short if self.kind in kinds.KINDS else self.kind}/{self.name}".lstrip("/")


def parse_target(words: Sequence[str], namespace: str | None) -> Target:
    """NAME, KIND/NAME, KIND NAME, or KIND/NAMESPACE/NAME as reports spell it."""
    typed = " ".join(words)
    *scope, name = "/".join(words).lower().split("/")
    kind = scope[0].partition(".")[0] if scope else ""
    if _NOT_YET.fullmatch(kind) or re.fullmatch(r"i-[0-9a-f]{8,17}", name):
        raise BadInput(f"Can't explain {typed[:80]!r} yet. Ask about an HPA, a workload or a ScaledObject.")
    is_phrase = len(words) > 1 and kind not in _SPELLINGS
    if is_phrase or len(scope) > 2 or not all(_NAME.fullmatch(part) for part in (*scope, name)):
        raise BadInput(f"{typed[:80]!r} is not a target. Use a name such as checkout, hpa/checkout or deploy/checkout.")
    given = check_namespace(namespace)
    if len(scope) == 2 and given not in ("", scope[1]):
        raise BadInput(f"{typed!r} is in namespace {scope[1]}, but -n says {given}.")
    return Target(name, _SPELLINGS.get(kind, kind), scope[1] if len(scope) == 2 else given)


def check_namespace(namespace: str | None) -> str:
    if namespace and not _NAME.fullmatch(namespace.lower()):
        raise BadInput(f"{namespace[:80]!r} is not a namespace name.")
    return (namespace or "").lower()
