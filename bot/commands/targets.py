"""A target as people type it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.errors import BadInput
from playbooks.model import kinds

ASKABLE = (
    kinds.HPA,
    kinds.SCALED_OBJECT,
    *kinds.WORKLOAD_KINDS,
    kinds.POD,
    kinds.NODE,
    kinds.NODE_POOL,
    kinds.NODE_CLAIM,
)
_SPELLINGS = {spelling: kind.name for kind in ASKABLE for spelling in (kind.name.lower(), kind.plural, kind.short)} | {
    "so": kinds.SCALED_OBJECT.name,
    "ro": kinds.ROLLOUT.name,
    "po": kinds.POD.name,
    "no": kinds.NODE.name,
}
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")
_INSTANCE = re.compile(r"(?:instances?[/ ])?(i-[0-9a-f]{8,17})", re.IGNORECASE)
# A group's name keeps its case, and may hold any printable ASCII but a colon.
_GROUP = re.compile(
    r"(?:(?:asgs?|autoscalinggroups?)[/ ]|arn:[\w-]+:autoscaling:\S+:autoScalingGroupName/)([ -9;-~]{1,255})",
    re.IGNORECASE,
)
_BARE_GROUP = re.compile(r"\w[\w.-]{0,254}", re.ASCII)


@dataclass(frozen=True)
class Target:
    name: str
    kind: str = ""  # one of `kinds`; lower case if it is none that we know
    namespace: str = ""
    as_typed: str = field(default="", compare=False)  # a bare name, which may be a group's

    def __str__(self) -> str:
        return f"{kinds.short_name(self.kind)}/{self.name}".lstrip("/")


def parse_target(words: Sequence[str], namespace: str | None) -> Target:
    """NAME, KIND/NAME, KIND NAME, KIND/NAMESPACE/NAME as reports spell it, or an instance id."""
    typed, given = " ".join(words), check_namespace(namespace)
    if found := _INSTANCE.fullmatch(typed):
        return Target(found[1].lower(), kinds.INSTANCE)
    if found := _GROUP.fullmatch(typed):
        return Target(found[1], kinds.GROUP)
    *scope, name = "/".join(words).lower().split("/")
    kind = scope[0].partition(".")[0] if scope else ""
    if not scope and "_" in name and _BARE_GROUP.fullmatch(typed):
        return Target(typed, kinds.GROUP)  # nothing in Kubernetes has such a name
    is_phrase = len(words) > 1 and kind not in _SPELLINGS
    if is_phrase or len(scope) > 2 or not all(_NAME.fullmatch(part) for part in (*scope, name)):
        raise BadInput(f"{typed[:80]!r} is not a target. Use a name such as checkout, hpa/checkout or asg/workers.")
    if len(scope) == 2 and given not in ("", scope[1]):
        raise BadInput(f"{typed!r} is in namespace {scope[1]}, but -n says {given}.")
    return Target(name, _SPELLINGS.get(kind, kind), scope[1] if len(scope) == 2 else given, "" if scope else typed)


def check_namespace(namespace: str | None) -> str:
    if namespace and not _NAME.fullmatch(namespace.lower()):
        raise BadInput(f"{namespace[:80]!r} is not a namespace name.")
    return (namespace or "").lower()
