"""A target as people type it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.commands.console_links import without_console_links
from bot.commands.words import LONGEST_COMMAND
from bot.errors import BadInput
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.selector import Selector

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
_INSTANCE = re.compile(
    r"(?:instances?[/ ]|arn:[\w-]+:ec2:[\w-]*:\d*:instance/|aws://(?:/?[\w-]*/)?)?(i-[0-9a-f]{8,17})", re.IGNORECASE
)
NODE_GROUP = "EksNodeGroup"
_NODE_GROUP = re.compile(r"arn:[\w-]+:eks:[\w-]*:\d*:nodegroup/([\w-]+/[\w-]+)(?:/[\w-]+)?", re.IGNORECASE)
# A group's name keeps its case, and may hold any printable ASCII but a colon.
_GROUP = re.compile(
    r"(?:(?:asgs?|autoscalinggroups?)[/ ]|arn:[\w-]+:autoscaling:\S+:autoScalingGroupName/)([ -9;-~]{1,255})",
    re.IGNORECASE,
)
_NODE_GROUP_BY_NAME = re.compile(r"(?:node-?groups?|ng)[/ ]([\w-]{1,100})", re.IGNORECASE)
_BARE_GROUP = re.compile(r"\w[\w.-]{0,254}", re.ASCII)


@dataclass(frozen=True)
class Target:
    name: str
    kind: str = ""  # one of `kinds`; lower case if it is none that we know
    namespace: str = ""
    as_typed: str = field(default="", compare=False)  # a bare name, which may be a group's
    as_path: bool = field(default=False, compare=False)  # its kind may be meant as a namespace
    arn: str = field(default="", compare=False)

    @classmethod
    def of(cls, ref: Ref) -> "Target":
        return cls(ref.name, ref.kind, ref.namespace)

    @property
    def may_have_namespace(self) -> bool:
        kind = kinds.KINDS.get(self.kind)
        return kind.is_namespaced if kind else self.kind not in (kinds.GROUP, kinds.INSTANCE, NODE_GROUP)

    @property
    def written_namespace(self) -> str:
        return self.kind if self.as_path else self.namespace

    def __str__(self) -> str:
        return f"{kinds.short_name(self.kind)}/{self.name}".lstrip("/")


def parse_target(words: Sequence[str], namespace: str | None) -> Target:
    """NAME, KIND/NAME, KIND NAME, NAMESPACE/NAME, KIND/NAMESPACE/NAME, an instance or provider id, or an ARN."""
    words = [without_console_links(word) for word in words]
    typed, given = " ".join(words), check_namespace(namespace)
    if len(typed) > LONGEST_COMMAND:
        raise BadInput(f"That target is longer than {LONGEST_COMMAND} characters.")
    if found := _INSTANCE.fullmatch(typed):
        return Target(found[1].lower(), kinds.INSTANCE)
    if found := _GROUP.fullmatch(typed):
        return Target(found[1], kinds.GROUP, arn=typed if typed.lower().startswith("arn:") else "")
    if found := _NODE_GROUP.fullmatch(typed):
        return Target(found[1], NODE_GROUP, arn=typed)
    if found := _NODE_GROUP_BY_NAME.fullmatch(typed):
        return Target(found[1], NODE_GROUP)
    *scope, name = "/".join(words).lower().split("/")
    kind = scope[0].partition(".")[0] if scope else ""
    if not scope and "_" in name and _BARE_GROUP.fullmatch(typed):
        return Target(typed, kinds.GROUP)  # nothing in Kubernetes has such a name
    is_phrase = len(words) > 1 and kind not in _SPELLINGS
    if is_phrase or len(scope) > 2 or not all(_NAME.fullmatch(part) for part in (*scope, name)):
        raise BadInput(f"{typed[:80]!r} is not a target. Use a name such as checkout, hpa/checkout or asg/workers.")
    if len(scope) == 2 and given not in ("", scope[1]):
        raise BadInput(f"{typed!r} is in namespace {scope[1]}, but -n says {given}.")
    as_path = len(scope) == 1 and kind not in _SPELLINGS and given in ("", scope[0])
    namespace = scope[1] if len(scope) == 2 else given
    return Target(name, _SPELLINGS.get(kind, kind), namespace, "" if scope else typed, as_path)


def is_kind(word: str) -> bool:
    return word.lower().partition(".")[0] in (
        *_SPELLINGS,
        "asg",
        "asgs",
        "autoscalinggroup",
        "instance",
        "nodegroup",
        "ng",
    )


def check_namespace(namespace: str | None) -> str:
    if namespace and not _NAME.fullmatch(namespace.lower()):
        raise BadInput(f"{namespace[:80]!r} is not a namespace name.")
    return (namespace or "").lower()


def check_labels(labels: str) -> str:
    try:
        return str(Selector.parse(labels)) if labels else ""
    except ValueError as error:
        raise BadInput(f"{labels[:80]!r} is not a label selector: {error}.") from None
