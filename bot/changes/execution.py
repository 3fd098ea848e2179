"""Making one step's call at most once, and keeping its journal entry true.

A step is marked sent in Redis before its call, and a sent step is never sent again: the real state
settles it. Only the replica that holds the call can know that it wrote nothing, so only that one
puts a step back to pending.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.changes import checks
from bot.changes.descriptions import description_of, title_of
from bot.changes.outcomes import late_result
from bot.errors import Problem, StoreDown, Unreachable
from bot.sources.aws import writer as aws_writer
from bot.sources.cluster import writer
from bot.sources.connection import Cluster
from bot.sources.git import writer as git_writer
from bot.sources.writes import NothingToAnswer, WriteInDoubt, WriteOvertaken, WriteRefused, WriteTurnedAway
from bot.store.records import JournalEntry, Plan, StepState
from bot.store.store import Store
from playbooks.fixes import settling
from playbooks.model.steps import AwsStep, ClusterStep, InstanceCall, OpenPullRequest, Step

log = logging.getLogger(__name__)
# A call leaves within this time of its mark, or not at all. That is well before another replica settles the step.
SEND_WITHIN = timedelta(seconds=30)
# Until then a sent call may still be on its way, or running in the API server.
SETTLES_AFTER = timedelta(seconds=120)
# How long after its checks began a call may leave.
CHECKS_LAST = timedelta(seconds=100)
LEASE = timedelta(seconds=20)  # only saves double work: the journal keeps two holders from writing twice


@dataclass
class Execution:
    """One replica's turn at a plan. `plan` follows what this turn has stored.

    A method that gives False has left the step to another replica, or to a later turn.
    """

    store: Store
    cluster: Cluster
    clock: Callable[[], datetime]
    plan: Plan

    def send(self, index: int, checked_at: datetime, guarded: Step | None = None) -> bool:
        """`guarded` is the same step with more preconditions, which a later turn may renew."""
        pending, step = self.plan.entries[index], guarded or self.plan.all_steps[index]
        deadline = min(self.clock() + SEND_WITHIN, checked_at + CHECKS_LAST)
        if not self.record(index, JournalEntry(StepState.SENT, self.clock())):
            return False
        try:
            result = self._result(StepState.APPLIED, self._call(step, deadline))
        except WriteTurnedAway as refusal:
            result = self._put_off(pending, str(refusal), refusal.retry_after)
        except WriteOvertaken as refusal:
            result = self._put_off(pending, str(refusal)) if guarded else self._result(StepState.NOT_APPLIED, refusal)
        except NothingToAnswer:
            assert isinstance(step, InstanceCall)
            detail = checks.check_step(self.cluster, step).moved_on or f"it doesn't wait on {step.hook}"
            result = self._result(StepState.SKIPPED, detail)
        except WriteRefused as refusal:
            result = self._result(StepState.NOT_APPLIED, refusal)
        except WriteInDoubt as doubt:
            result = JournalEntry(StepState.SENT, self.clock(), str(doubt))
        self._report(index, result)
        return self.plan.entries[index].state is not StepState.PENDING

    def skip(self, index: int, reason: str) -> bool:
        return self.record(index, self._result(StepState.SKIPPED, reason))

    def put_off(self, index: int, reason: str, retry_after: float | None = None) -> None:
        self.record(index, self._put_off(self.plan.entries[index], reason, retry_after))

    def settle(self, index: int) -> bool:
        """A step that was sent, by the real state."""
        entry, shows = self.plan.entries[index], self._shows(index)
        if shows:
            return self.record(index, JournalEntry(StepState.APPLIED, self.clock(), "" if shows is True else shows))
        if entry.at and self.clock() < entry.at + SETTLES_AFTER:
            return False
        state = StepState.UNKNOWN if shows is None else StepState.NOT_APPLIED
        return self.record(index, JournalEntry(state, self.clock(), entry.detail or "the bot stopped at the call"))

    def look_again(self, index: int) -> None:
        """At a step that was settled in doubt, since its call may have been held up on its way."""
        if self._shows(index) and not self.store.later_writes(self.plan, self.plan.all_steps[index].ref):
            self._report(index, JournalEntry(StepState.APPLIED, self.clock(), "it shows only now"))

    def record(self, index: int, entry: JournalEntry) -> bool:
        """Only if the step is as this turn last saw it, and the plan may still take it."""
        seen = self.plan.entries[index]

        def recorded(stored: Plan) -> Plan | None:
            is_open = stored.is_applying if index < len(stored.journal) else stored.is_running
            return stored.with_entry(index, entry) if is_open and stored.entries[index] == seen else None

        return self._update(index, recorded)

    def _report(self, index: int, result: JournalEntry) -> None:
        """What became of a call is stored even if another replica has settled its step meanwhile."""

        def reported(stored: Plan) -> Plan | None:
            if stored.is_running and stored.entries[index].state is StepState.SENT:
                return stored.with_entry(index, result)
            if (entry := _correction(stored.entries[index], result)) is None:
                return None
            if stored.is_applying:
                return stored.with_entry(index, entry)  # the outcome is yet to be worded
            news = (*stored.late_results, late_result(stored.all_steps[index], entry))
            return replace(stored.with_entry(index, entry), late_results=news, unconfirmed_posts=())

        try:
            # This renews the lease. It also puts a plan that has ended back on the schedule, should this replica stop.
            self._update(index, reported, lambda _: self.clock() + LEASE)
        except StoreDown:
            log.warning("plan %s: couldn't store that step %d is %s", self.plan.id, index + 1, result.state)
            raise

    def _update(
        self, index: int, change: Callable[[Plan], Plan | None], next_look: Callable[[Plan], datetime] | None = None
    ) -> bool:
        if (stored := self.store.update_plan(self.plan.id, change, next_look)) is None:
            return False
        self.plan = stored
        if stored.entries[index].state is StepState.APPLIED:
            self._post_event(index)
        return True

    def _call(self, step: Step, deadline: datetime) -> str:
        """Gives a pull request's link."""

        def before_send() -> None:
            if self.clock() >= deadline:
                raise WriteTurnedAway("the bot was held up past the step's deadline, and didn't send it")

        if isinstance(step, OpenPullRequest):
            told = title_of(self.plan), description_of(self.plan)
            return git_writer.send(self.cluster.git, step, *told, before_send)
        if isinstance(step, AwsStep):
            aws_writer.send(self.cluster.aws, step, before_send)
            return ""
        try:
            api = self.cluster.api
        except Unreachable as error:
            raise WriteTurnedAway(str(error)) from None
        writer.send(api, step, before_send)
        return ""

    def _result(self, state: StepState, detail: object = "") -> JournalEntry:
        return JournalEntry(state, self.clock(), str(detail), is_certain=True)

    def _put_off(self, pending: JournalEntry, reason: str, retry_after: float | None = None) -> JournalEntry:
        now = self.clock()
        not_before = now + timedelta(seconds=retry_after) if retry_after else None
        return JournalEntry(StepState.PENDING, now, reason, held_since=pending.held_since or now, not_before=not_before)

    def _shows(self, index: int) -> bool | str | None:
        """A pull request shows as its link."""
        step, entry = self.plan.all_steps[index], self.plan.entries[index]
        # The entry of a settled step has the time of its settling.
        sent_at = entry.at if entry.state is StepState.SENT else self.plan.decided_at
        try:
            if isinstance(step, OpenPullRequest):
                return git_writer.link_of(self.cluster.git, step)
            if isinstance(step, AwsStep):
                return settling.took_effect(self.cluster.world(), step, sent_at or self.plan.proposed_at)
            return writer.took_effect(self.cluster.api, step)
        except Problem:
            return None

    def _post_event(self, index: int) -> None:
        plan, step = self.plan, self.plan.all_steps[index]
        if not isinstance(step, ClusterStep):
            return
        people = f"proposed by {plan.proposed_by}, approved by {plan.decided_by}"
        summary = plan.fix.summary if index < len(plan.journal) else f"Take back: {plan.fix.summary}"
        name = f"scalewhy-{plan.id.partition(':')[2]}-{index}"
        try:
            writer.post_event(self.cluster.api, step, name, f"{summary}: {people}, as plan {plan.id}", self.clock())
        except (WriteRefused, Problem) as error:
            log.warning("plan %s: no Event on %s: %s", plan.id, step.ref, error)


def _correction(settled: JournalEntry, result: JournalEntry) -> JournalEntry | None:
    """What a settled step's entry becomes on a late result. None if that result adds nothing."""
    if result.state is StepState.SENT or settled.is_certain:
        return None
    if result.state is StepState.APPLIED:
        return None if settled.state is StepState.APPLIED else result
    # The call wrote nothing, so a change that showed was someone else's.
    state = StepState.SKIPPED if settled.state is StepState.APPLIED else StepState.NOT_APPLIED
    return JournalEntry(state, result.at, result.detail, is_certain=True)
