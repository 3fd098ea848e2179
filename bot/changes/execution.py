"""Applying an approved plan, at most once.

A step is marked sent in Redis before its call, and a sent step is never sent again: the real state
settles it. Only a call that was turned away for now, by throttling or a disruption budget, goes back to
pending, and through the checks.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Event

from msgspec.structs import replace

from bot.changes import checks
from bot.changes.outcomes import Ending, finished, in_doubt, stopped
from bot.errors import Problem
from bot.sources.aws import writer as aws_writer
from bot.sources.cluster import writer
from bot.sources.connection import Cluster
from bot.sources.writes import NothingToAnswer, WriteInDoubt, WriteRefused, WriteThrottled
from bot.store.records import JournalEntry, Plan, SavedConsole, State, StepState
from bot.store.store import Store
from playbooks.fixes import settling
from playbooks.model.steps import AwsStep, EvictPod, InstanceCall, Step
from playbooks.model.unread import Unread

log = logging.getLogger(__name__)
# Until then a sent call may still be on its way, or running in the API server.
SETTLES_AFTER = timedelta(seconds=120)
# An approval at the card's last second still gets to run.
APPROVAL_GRACE = timedelta(minutes=1)
# A group shows the effect of a call only after a while, and until then the next call may look unsafe.
AWS_LAG = timedelta(seconds=30)
# For an evicted pod's replacement to turn Ready, or a disruption budget to recover.
DRAIN_PATIENCE = timedelta(minutes=5)
TURN = timedelta(minutes=2)  # longer than a check and its call take


@dataclass(frozen=True)
class Execution:
    store: Store
    cluster: Cluster
    clock: Callable[[], datetime]
    stopping: Event  # then the next step is left to another replica

    def run(self, plan: Plan) -> Ending | None:
        """Take the steps as far as they go. None: a step is in doubt or in other hands, so look again."""
        steps, journal, is_checked = plan.fix.steps, list(plan.journal), False
        for index, step in enumerate(steps):
            entry: JournalEntry | Ending | None = journal[index]
            if journal[index].state is StepState.PENDING:
                is_under_way = isinstance(step, EvictPod) and self._is_within(DRAIN_PATIENCE, journal)
                if self.clock() > plan.expires_at + APPROVAL_GRACE and not is_under_way:
                    return stopped(steps, journal, index, State.EXPIRED, "the approval ran out before the write")
                if self.stopping.is_set() or (not is_checked and self._must_wait(plan)):
                    return None
                if not is_checked and (objection := checks.objection_to_plan(self.cluster, plan.fix, steps[index:])):
                    return stopped(steps, journal, index, State.STALE, objection)
                is_checked = True
                entry = self._take(plan, journal, index)
            if isinstance(entry, JournalEntry) and entry.state is StepState.SENT:
                entry = self._settle(plan, index, step, entry)
            if not isinstance(entry, JournalEntry):
                return entry
            journal[index] = entry
            if entry.state is StepState.PENDING:
                return None
            if entry.state is StepState.NOT_APPLIED:
                return stopped(steps, journal, index, State.FAILED, entry.detail)
            if entry.state is StepState.UNKNOWN:
                return in_doubt(steps, journal, index)
        return finished(plan.fix, journal)

    def _must_wait(self, plan: Plan) -> bool:
        return any(each.concerns & plan.concerns for each in self.store.running_before(plan.id))

    def _take(self, plan: Plan, journal: Sequence[JournalEntry], index: int) -> JournalEntry | Ending | None:
        step = plan.fix.steps[index]
        if not isinstance(step, InstanceCall | EvictPod):
            return self._send(plan, index, step)
        # Two plans that each checked before the other's call would both find it safe.
        with self.store.turn(step.ref.cluster, TURN) as is_ours:
            return self._check_and_send(plan, journal, index, step) if is_ours else None

    def _check_and_send(
        self, plan: Plan, journal: Sequence[JournalEntry], index: int, step: InstanceCall | EvictPod
    ) -> JournalEntry | Ending | None:
        # First, so that nothing slow comes between the check and the call.
        unsaved = self._save_console(plan, step) if isinstance(step, InstanceCall) and step.saves_console else ""
        check = checks.check_step(self.cluster, step)
        if check.moved_on:
            return self._record(plan, index, StepState.PENDING, StepState.SKIPPED, check.moved_on)
        is_early = self._is_within(DRAIN_PATIENCE if isinstance(step, EvictPod) else AWS_LAG, journal)
        was_turned_away = journal[index].detail if isinstance(step, EvictPod) and index and not is_early else ""
        if objection := check.objection or unsaved or was_turned_away:
            return None if is_early else stopped(plan.fix.steps, journal, index, State.STALE, objection)
        return self._send(plan, index, step)

    def _is_within(self, patience: timedelta, journal: Sequence[JournalEntry]) -> bool:
        """Of the last step that was applied."""
        return any(
            each.state is StepState.APPLIED and each.at and self.clock() < each.at + patience for each in journal
        )

    def _save_console(self, plan: Plan, step: InstanceCall) -> str:
        """Why it couldn't be saved, if it couldn't."""
        console = checks.read_console(self.cluster, step.ref.name)
        if isinstance(console, Unread):
            return f"its console output can't be saved ({console.reason})"
        if console:
            self.store.save_console(
                SavedConsole(instance=step.ref, group=step.group, plan_id=plan.id, at=self.clock(), output=console)
            )
        return ""

    def _send(self, plan: Plan, index: int, step: Step) -> JournalEntry | None:
        if self._record(plan, index, StepState.PENDING, StepState.SENT) is None:
            return None
        try:
            if isinstance(step, AwsStep):
                aws_writer.send(self.cluster.aws, step)
            else:
                writer.send(self.cluster.api, step)
        except WriteThrottled as error:
            return self._record(plan, index, StepState.SENT, StepState.PENDING, str(error))
        except NothingToAnswer:
            assert isinstance(step, InstanceCall)
            detail = checks.check_step(self.cluster, step).moved_on or f"it doesn't wait on {step.hook}"
            return self._record(plan, index, StepState.SENT, StepState.SKIPPED, detail)
        except WriteRefused as refusal:
            return self._record(plan, index, StepState.SENT, StepState.NOT_APPLIED, str(refusal))
        except WriteInDoubt as doubt:
            return self._record(plan, index, StepState.SENT, StepState.SENT, str(doubt))
        return self._record(plan, index, StepState.SENT, StepState.APPLIED)

    def _settle(self, plan: Plan, index: int, step: Step, entry: JournalEntry) -> JournalEntry | None:
        try:
            if isinstance(step, AwsStep):
                took_effect = settling.took_effect(self.cluster.world(), step, entry.at or plan.proposed_at)
            else:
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
            if stored.state is not State.APPROVED or stored.gave_up_at or stored.journal[index].state is not old:
                return None
            return replace(stored, journal=(*stored.journal[:index], entry, *stored.journal[index + 1 :]))

        if not self.store.update_plan(plan.id, recorded):
            return None
        if new is StepState.APPLIED:
            self._post_event(plan, index)
        return entry

    def _post_event(self, plan: Plan, index: int) -> None:
        step = plan.fix.steps[index]
        if isinstance(step, AwsStep):
            return
        people = f"proposed by {plan.proposed_by}, approved by {plan.decided_by}"
        message = f"{plan.fix.summary}: {people}, as plan {plan.id}"
        name = f"scalewhy-{plan.id.partition(':')[2]}-{index}"
        try:
            writer.post_event(self.cluster.api, step, name, message, self.clock())
        except (WriteRefused, Problem) as error:
            log.warning("plan %s: no Event on %s: %s", plan.id, step.ref, error)
