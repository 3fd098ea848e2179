"""The public types. Fields may be added, with defaults; none may be renamed, removed or hold an internal class."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from playbooks.model.report import Verdict


@dataclass(frozen=True, kw_only=True)
class Pod:
    name: str
    namespace: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    node: str = ""  # empty until it is scheduled
    phase: str = ""
    is_ready: bool = False
    is_terminating: bool = False
    created_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Context:
    """What is known of one target. None means unread; what was read and isn't there is empty."""

    kind: str
    name: str
    now: datetime
    namespace: str = ""
    cluster: str = "default"
    verdict: Verdict = Verdict.UNKNOWN  # the built-in one
    codes: tuple[str, ...] = ()  # of the built-in findings, the most decisive first
    labels: Mapping[str, str] | None = field(default_factory=dict)
    annotations: Mapping[str, str] | None = field(default_factory=dict)
    tags: Mapping[str, str] | None = field(default_factory=dict)
    replicas: int | None = None  # a workload's count or a group's desired capacity; None for other kinds too
    pods: tuple[Pod, ...] | None = ()


class Effect(StrEnum):
    HOLDS = auto()
    WAITS = auto()
    NOTE = auto()


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: str  # PREFIX.NAME, with a prefix of your own
    effect: Effect
    summary: str
    headline: str = ""  # the answer's first sentence, should this finding come first; by default the summary
    advice: tuple[str, ...] = ()
    ends_at: datetime | None = None  # of a wait, with a time zone


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Adds findings to the answers for built-in kinds of target."""

    kinds: tuple[str, ...]
    check: Callable[[Context], Iterable[Finding]]


@dataclass(frozen=True, kw_only=True)
class Playbook:
    """Answers for KIND/NAME. `explain` returns None where there is no such target."""

    kind: str
    explain: Callable[[Context], Iterable[Finding] | None]
    reads_pods: bool = False  # whether the context holds the namespace's pods
