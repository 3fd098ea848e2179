"""Applying an approved plan, at most once.

A step is marked sent in Redis before its call, and a sent step is never sent again: the object's
real state settles it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.errors import Problem
from bot.sources.cluster import writer
from bot.sources.cluster.connection import Cluster
from bot.store.records import JournalEntry, Plan, State, StepState
from bot.store.store import Store
from playbooks.fixes.build import build
from playbooks.model.fix import Refusal
from playbooks.model.steps import Step, describe

# Until then a sent call may still be on its way, or running in the API server.
SETTLES_AFTER = timedelta(seconds=120)
# An approval at the card's last second still gets to run.
APPROVAL_GRACE = timedelta(minutes=1)


@dataclass(frozen=True)
class Ending:
    state: State
    outcome: str


@dataclass(frozen=True)
class Execution:
    store: Store
    cluster: Cluster
    clock: Callable[[], datetime]

    def run(self, plan: Plan) -> Ending | None:
        """Take the steps as far as they go. None: a step is in doubt or in other hands, so look again."""
        is_checked = False
        for index, step in enumerate(plan.fix.steps):
            entry: JournalEntry | None = plan.journal[index]
            if plan.journal[index].state is StepState.PENDING:
                if self.clock() > plan.expires_at + APPROVAL_GRACE:
                    return _stopped(plan, index, State.EXPIRED, "the approval ran out before the write")
                if not is_checked and (objection := self._objection(plan, index)):
                    return _stopped(plan, index, State.STALE, objection)
                is_checked = True
                entry = self._send(plan, index, step)
            if entry and entry.state is StepState.SENT:
                entry = self._settle(plan, index, step, entry)
            if entry is None:
                return None
            if entry.state is StepState.NOT_APPLIED:
                return _stopped(plan, index, State.FAILED, entry.detail)
            if entry.state is StepState.UNKNOWN:
                doubt = (
                    f"Can't tell whether the write to {step.ref} happened: check it by hand. It won't be sent again."
                )
                return Ending(State.FAILED, f"{doubt} {_applied_so_far(plan, index)}".strip())
        return Ending(State.WATCHING if plan.fix.effect.done_when else State.UNEXERCISED, "")

    def _objection(self, plan: Plan, first: int) -> str:
        """Build the fix again from fresh reads: what is left to do must be exactly what was approved."""
        try:
            fresh = build(self.cluster.world(), plan.fix.request)
        except Problem as problem:
            return str(problem)
        if isinstance(fresh, Refusal):
            return fresh.reason
        for step in plan.fix.steps[first:]:
            if step not in fresh.steps:
                now = next((each for each in fresh.steps if each.ref == step.ref), None)
                if now is None or now.uid != step.uid:
                    return f"{step.ref} was replaced or removed after the card was posted"
                return f"{step.ref} changed after the card was posted; it would now take{';'.join(describe(now)[1:])}"
        return ""

    def _send(self, plan: Plan, index: int, step: Step) -> JournalEntry | None:
        sent = self._record(plan, index, StepState.PENDING, StepState.SENT)
        if sent is None:
            return None
        try:
            writer.send(self.cluster.api, step)
        except writer.WriteRefused as refusal:
            return self._record(plan, index, StepState.SENT, StepState.NOT_APPLIED, str(refusal))
        except writer.WriteInDoubt as doubt:
            return self._record(plan, index, StepState.SENT, StepState.SENT, str(doubt))
        return self._record(plan, index, StepState.SENT, StepState.APPLIED)

    def _settle(self, plan: Plan, index: int, step: Step, entry: JournalEntry) -> JournalEntry | None:
        try:
            took_effect = writer.took_effect(self.cluster.api, step)
        except Problem:
            took_effect = None
        if took_effect:
            return self._record(plan, index, StepState.SENT, StepState.APPLIED)
        if entry.at and self.clock() < entry.at + SETTLES_AFTER:
            return None
        state = StepState.UNKNOWN if took_effect is None else StepState.NOT_APPLIED
        return self._record(plan, index, StepState.SENT, state, entry.detail or "the bot stopped just before the write")

    def _record(self, plan: Plan, index: int, old: StepState, new: StepState, detail: str = "") -> JournalEntry | None:
        entry = JournalEntry(new, self.clock(), detail)

        def recorded(stored: Plan) -> Plan | None:
            if stored.state is not State.APPROVED or stored.journal[index].state is not old:
                return None
            return replace(stored, journal=(*stored.journal[:index], entry, *stored.journal[index + 1 :]))

        return entry if self.store.update_plan(plan.id, recorded) else None


def _stopped(plan: Plan, index: int, state: State, reason: str) -> Ending:
    reason = reason.removesuffix(".")
    if not index:
        return Ending(state, f"Nothing was written: {reason}.")
    return Ending(State.FAILED, f"Stopped at {plan.fix.steps[index].ref}: {reason}. {_applied_so_far(plan, index)}")


def _applied_so_far(plan: Plan, count: int) -> str:
    refs = ", ".join(step.ref.name for step in plan.fix.steps[:count])
    return f"Applied {count} of {len(plan.fix.steps)} steps: {refs}." if count else ""
