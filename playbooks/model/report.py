"""The answer to one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum, StrEnum, auto
from typing import Any

from playbooks.model import kinds
from playbooks.model.fix import Fix
from playbooks.model.kinds import Ref
from playbooks.model.place import Place
from playbooks.model.unread import Unread


class Verdict(StrEnum):
    HELD = auto()
    WAITING = auto()
    FINE = auto()
    UNKNOWN = auto()


class Wants(StrEnum):
    """The direction in which a size is wrong."""

    FEWER = auto()
    MORE = auto()
    NEITHER = auto()  # it swings, or there is no telling


class Role(IntEnum):
    """What a finding does to its target, the most decisive first."""

    HOLDS = auto()
    UNCLEAR = auto()
    WAITS = auto()
    EXPLAINS = auto()
    NOTE = auto()


@dataclass(frozen=True)
class Finding:
    code: str
    subject: Ref
    role: Role
    headline: str  # the answer's first sentence, should this finding come first
    summary: str
    facts: dict[str, Any] = field(default_factory=dict)
    fixes: tuple[Fix, ...] = ()
    advice: tuple[str, ...] = ()  # what to do where no fix of ours applies
    commands: tuple[str, ...] = ()
    ends_at: datetime | None = None
    wants: Wants = Wants.NEITHER

    def as_note(self) -> "Finding":
        """It holds nothing now, so mending it would shrink nothing."""
        return replace(self, role=Role.NOTE, fixes=(), ends_at=None)


@dataclass(frozen=True)
class MetricLine:
    """One metric's share of the controller's arithmetic."""

    metric: str
    reading: str
    arithmetic: str
    replicas: int | None
    decides: bool
    bound: str  # the minimum or maximum that overrides it, if it decides
    is_estimate: bool
    pods: dict[str, list[str]]  # counted, unready, unmeasured and ignored, where the pods were read
    working: tuple[str, ...] = ()  # the arithmetic for a narrow screen


@dataclass(frozen=True)
class Moment:
    """A line of a launch's timeline: a stage, or the end of a timer."""

    time: datetime | None  # None: not reached, or not on record
    label: str
    is_timer: bool = False
    has_fired: bool = False


@dataclass(frozen=True)
class Timeline:
    instance: str
    moments: tuple[Moment, ...]
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class Link:
    """One step of the chain from HPA to group."""

    layer: str  # hpa, pods, nodes or group
    text: str
    holds: bool = False


@dataclass(frozen=True)
class Report:
    target: Ref
    verdict: Verdict
    headline: str
    ends_at: datetime | None
    findings: tuple[Finding, ...]
    notes: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    metrics: tuple[MetricLine, ...] = ()
    forecast_replicas: int | None = None
    settles_at: int | None = None
    overview: tuple[str, ...] = ()  # the sizes and states that the findings rest on
    timeline: Timeline | None = None
    chain: tuple[Link, ...] = ()
    removed_first: list[list[str]] | None = None
    place: Place = field(default_factory=Place)
    monthly_cost: float | None = None  # of a held node or group
    cost_told: str = ""
    known_as: Mapping[str, str] = field(default_factory=dict)  # node groups' own names, by their groups'

    @property
    def wants(self) -> Wants | None:
        if self.verdict not in (Verdict.HELD, Verdict.WAITING):
            return None
        if self.target.kind == kinds.POD.name:
            return Wants.MORE
        wants = self.findings[0].wants if self.findings else Wants.FEWER
        return None if wants is Wants.NEITHER else wants

    @property
    def fixes(self) -> list[Fix]:
        return [fix for finding in self.findings for fix in finding.fixes]


def end_of_wait(findings: Sequence[Finding]) -> datetime | None:
    """The latest end among those that wait, if each of them has one."""
    ends = [each.ends_at for each in findings if each.role is Role.WAITS]
    return max(filter(None, ends), default=None) if all(ends) else None
