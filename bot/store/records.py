"""What Redis holds. A record that a release has written must open in every later one."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import TypeVar

from msgspec import Struct

from playbooks.model.edits import Undo
from playbooks.model.fix import Fix, FixRequest, Removal
from playbooks.model.kinds import Ref
from playbooks.model.steps import GroupCall, Patch

T = TypeVar("T")
FORMAT_VERSION = 2  # only adds to 1, which opens unchanged


def new_id(cluster: str) -> str:
    return f"{cluster}:{secrets.token_hex(12)}"


class Conversation(Struct, frozen=True, kw_only=True):
    """One answer in a channel, and the fixes behind its buttons."""

    version: int = FORMAT_VERSION
    id: str
    channel: str
    asked_by: str
    target: Ref
    offers: tuple[FixRequest, ...]


class State(StrEnum):
    PROPOSED = auto()
    APPROVED = auto()
    WATCHING = auto()
    # The rest are final, but that the first two may yet become REVERTED.
    VERIFIED = auto()
    UNEXERCISED = auto()  # applied; there is nothing to see yet
    UNVERIFIED = auto()  # applied; the effect didn't show in time
    REVERTED = auto()  # applied; something then put the old value back
    FAILED = auto()
    STALE = auto()  # the fresh check before the write stopped it
    REJECTED = auto()
    EXPIRED = auto()


class StepState(StrEnum):
    PENDING = auto()
    SENT = auto()
    APPLIED = auto()
    NOT_APPLIED = auto()
    UNKNOWN = auto()
    SKIPPED = auto()  # its instance had moved on


class JournalEntry(Struct, frozen=True):
    state: StepState = StepState.PENDING
    at: datetime | None = None
    detail: str = ""


def applied(steps: Sequence[T], journal: Sequence[JournalEntry]) -> list[T]:
    return [step for step, entry in zip(steps, journal, strict=False) if entry.state is StepState.APPLIED]


class Plan(Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    id: str
    fix: Fix
    channel: str
    thread_ts: str
    card_ts: str = ""
    proposed_by: str
    proposed_at: datetime
    expires_at: datetime
    state: State = State.PROPOSED
    changed_at: datetime
    decided_by: str = ""
    decided_at: datetime | None = None
    journal: tuple[JournalEntry, ...]  # one entry for each of the fix's steps
    gave_up_at: datetime | None = None  # from then on, only the fix's fallback is sent
    outcome: str = ""
    announced: State = State.PROPOSED  # the last state that Slack was told of
    break_glass: str = ""  # why the proposer approved it alone
    subjects: tuple[Ref, ...] = ()  # plans that share one run in turn
    removes: Removal | None = None  # counted only while there is a cap
    inverses: tuple[Patch | GroupCall | None, ...] = ()  # one for each step, where the fix can be undone

    @property
    def undoing(self) -> FixRequest | None:
        """For the steps that were applied, in the same order: EKS relabels nodes, so its call stays last."""
        steps = [step for step in applied(self.inverses, self.journal) if step]
        if not steps or self.state is State.APPROVED:
            return None
        return FixRequest(self.fix.request.target, Undo(self.fix.kind, self.fix.summary, tuple(steps)))

    @property
    def concerns(self) -> set[Ref]:
        return {self.fix.request.target, *(step.ref for step in self.fix.steps), *self.subjects}

    @property
    def fallback_due(self) -> list[Patch]:
        pairs = zip(self.fix.steps, self.journal, strict=True)
        touched = {step.ref for step, entry in pairs if entry.state in (StepState.APPLIED, StepState.UNKNOWN)}
        return [step for step in self.fix.fallback if step.ref in touched]


class SavedConsole(Struct, frozen=True, kw_only=True):
    """An instance's console output, without secrets, from just before a fix ended it."""

    version: int = FORMAT_VERSION
    instance: Ref
    group: str
    plan_id: str
    at: datetime
    output: str
