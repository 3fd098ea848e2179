"""What Redis holds. A record that a release has written must open in every later one."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from playbooks.fixes.kinds.undo import Undo
from playbooks.model.fix import Fix, FixRequest, Removal
from playbooks.model.kinds import Ref
from playbooks.model.steps import Inverse, Step

T = TypeVar("T")
FORMAT_VERSION = 2  # of conversations and consoles. It only adds to 1, which opens unchanged
PLAN_VERSION = 3  # only adds to 1 and 2; see `upgraded`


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
    frees: tuple[tuple[str, ...], ...] = ()  # for each offer of a savings plan, the nodes of its step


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
    SKIPPED = auto()  # it was no longer needed


class JournalEntry(Struct, frozen=True):
    state: StepState = StepState.PENDING
    at: datetime | None = None
    detail: str = ""
    # The replica that held the call gave this result. Any other only goes by what the object shows,
    # and a call that doesn't show may yet land, or have been reverted.
    is_certain: bool = False
    held_since: datetime | None = None  # when a pending step first had to be put off
    not_before: datetime | None = None  # from the server's Retry-After

    @property
    def is_in_doubt(self) -> bool:
        return self.state in (StepState.SENT, StepState.UNKNOWN, StepState.NOT_APPLIED) and not self.is_certain

    @property
    def may_have_written(self) -> bool:
        return self.state is StepState.APPLIED or self.is_in_doubt


def applied(steps: Sequence[T], journal: Sequence[JournalEntry]) -> list[T]:
    return [step for step, entry in zip(steps, journal, strict=False) if entry.state is StepState.APPLIED]


class Plan(Struct, frozen=True, kw_only=True):
    version: int = PLAN_VERSION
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
    inverses: tuple[Inverse | None, ...] = ()  # one for each step, where the fix can be undone
    approved_as: str = ""  # the user or user group in the settings that let `decided_by` approve
    knows_groups: bool = False  # whether `subjects` is sure to have every group that it reaches
    fallback_journal: tuple[JournalEntry, ...] = ()  # one entry for each step of the fallback, once it gave up
    frees: tuple[str, ...] = ()  # the nodes that the replay says will go
    late_results: tuple[str, ...] = ()  # what became known of its calls after the outcome was worded
    late_announced: int = 0  # how many of those Slack was told of
    unconfirmed_posts: tuple[datetime, ...] = ()  # when the present news was posted, and Slack didn't confirm it

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """The fix's steps, and then those of its fallback. A step's index is its place here."""
        return (*self.fix.steps, *self.fix.fallback)

    @property
    def entries(self) -> tuple[JournalEntry, ...]:
        """One for each of `all_steps`."""
        return (*self.journal, *(self.fallback_journal or [JournalEntry()] * len(self.fix.fallback)))

    def with_entry(self, index: int, entry: JournalEntry) -> "Plan":
        entries, count = (*self.entries[:index], entry, *self.entries[index + 1 :]), len(self.journal)
        if index < count:
            return replace(self, journal=entries[:count])
        return replace(self, fallback_journal=entries[count:])

    @property
    def is_running(self) -> bool:
        return self.state in (State.APPROVED, State.WATCHING)

    @property
    def is_applying(self) -> bool:
        """Whether the fix's own steps may still be taken."""
        return self.state is State.APPROVED and not self.gave_up_at

    @property
    def has_stopped(self) -> bool:
        """Short of its goal, so that proposing it again may help."""
        is_stalled = self.state is State.UNVERIFIED and self.gave_up_at is not None
        return is_stalled or self.state in (State.EXPIRED, State.STALE, State.FAILED)

    @property
    def has_news(self) -> bool:
        return self.announced is not self.state or self.late_announced < len(self.late_results)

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
    def fallback_due(self) -> list[int]:
        """The indexes of the fallback's steps whose object the plan may have written to."""
        pairs = zip(self.fix.steps, self.journal, strict=True)
        touched = {step.ref for step, entry in pairs if entry.may_have_written}
        return [index for index, step in enumerate(self.fix.fallback, len(self.journal)) if step.ref in touched]


def upgraded(plan: Plan) -> Plan:
    """Formats 1 and 2 kept no journal of a fallback. Once one has begun, each of its calls may have been made."""
    if plan.version < PLAN_VERSION and plan.gave_up_at and plan.is_running:
        for index in plan.fallback_due:
            plan = plan.with_entry(index, JournalEntry(StepState.SENT, plan.gave_up_at))
    return plan


class SavedConsole(Struct, frozen=True, kw_only=True):
    """An instance's console output, without secrets, from just before a fix ended it."""

    version: int = FORMAT_VERSION
    instance: Ref
    group: str
    plan_id: str
    at: datetime
    output: str
