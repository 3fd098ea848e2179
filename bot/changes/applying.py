"""Taking an approved plan's steps in order, each after its checks."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Event

from bot.changes import checks
from bot.changes.checks import Check
from bot.changes.desk import Desk
from bot.changes.execution import Execution
from bot.changes.outcomes import Ending, finished, in_doubt, stopped
from bot.store.records import Plan, SavedConsole, State, StepState
from playbooks.model.steps import EvictPod, InstanceCall

# An approval at the card's last second still gets to run.
APPROVAL_GRACE = timedelta(minutes=1)
# A group shows the effect of a call only after a while, and until then the next call may look unsafe.
AWS_LAG = timedelta(seconds=30)
# For an evicted pod's replacement to turn Ready.
DRAIN_PATIENCE = timedelta(minutes=5)
# For a step whose call is turned away, by throttling or a disruption budget, or whose checks can't read.
RETRY_PATIENCE = timedelta(minutes=5)
TURN = timedelta(minutes=2)  # longer than a check lasts


@dataclass
class Applying:
    """A method that gives a bool says whether to go on in this turn."""

    desk: Desk
    execution: Execution
    stopping: Event  # then the next step is left to another replica
    is_rebuilt: bool = False

    @property
    def plan(self) -> Plan:
        return self.execution.plan

    def run(self) -> Ending | None:
        """Take the steps as far as they go. None: a step is put off, in doubt or in other hands, so look again."""
        for index in range(len(self.plan.journal)):
            if self.plan.journal[index].state is StepState.PENDING and (taken := self._take(index)) is not True:
                return taken or None
            if self.plan.journal[index].state is StepState.SENT and not self.execution.settle(index):
                return None
            if not self.plan.is_applying:
                return None  # another replica ended it while this one was held up
            entry = self.plan.journal[index]
            if entry.is_in_doubt:
                return in_doubt(self.plan.fix.steps, self.plan.journal, index)
            if entry.state is StepState.NOT_APPLIED:
                return self._stopped(index, State.FAILED, entry.detail)
        return finished(self.plan.fix, self.plan.journal)

    def _take(self, index: int) -> Ending | bool:
        plan, now = self.plan, self.desk.clock()
        step, entry = plan.fix.steps[index], plan.journal[index]
        is_under_way = isinstance(step, EvictPod) and self._is_within(DRAIN_PATIENCE)
        if now > plan.expires_at + APPROVAL_GRACE and not is_under_way:
            last_try = f" ({entry.detail})" if entry.detail else ""
            return self._stopped(index, State.EXPIRED, f"the approval ran out before the write{last_try}")
        if entry.held_since and entry.at and entry.at >= entry.held_since + RETRY_PATIENCE:
            return self._stopped(index, State.FAILED, entry.detail)
        if self.stopping.is_set() or (entry.not_before and now < entry.not_before) or self._must_wait():
            return False
        if check := checks.check_settings(self.desk, self.execution.cluster, plan) or self._rebuild(index):
            return self._held(index, check)
        if not isinstance(step, InstanceCall | EvictPod):
            return self.execution.send(index, now)
        # Two plans that each checked before the other's call would both find it safe.
        with self.desk.store.turn(step.ref.cluster, TURN) as is_ours:
            return is_ours and self._check_and_send(index, step, now)

    def _must_wait(self) -> bool:
        earlier = () if self.is_rebuilt else self.desk.store.running_before(self.plan.id)
        return any(each.concerns & self.plan.concerns for each in earlier)

    def _rebuild(self, index: int) -> Check:
        """Once a turn, before its first step."""
        if self.is_rebuilt:
            return Check()
        self.is_rebuilt = True
        return checks.check_plan(self.execution.cluster, self.plan.fix, self.plan.fix.steps[index:])

    def _check_and_send(self, index: int, step: InstanceCall | EvictPod, now: datetime) -> Ending | bool:
        # First, so that nothing slow comes between the check and the call.
        unsaved = self._save_console(step) if isinstance(step, InstanceCall) and step.saves_console else Check()
        check = checks.check_step(self.execution.cluster, step) or unsaved
        if check.moved_on:
            return self.execution.skip(index, check.moved_on)
        if not check:
            return self.execution.send(index, now)
        is_early = self._is_within(DRAIN_PATIENCE if isinstance(step, EvictPod) else AWS_LAG)
        return False if is_early else self._held(index, check)

    def _held(self, index: int, check: Check) -> Ending | bool:
        if not check.may_pass:
            return self._stopped(index, State.STALE, check.objection)
        self.execution.put_off(index, check.objection, check.retry_after)
        return False

    def _stopped(self, index: int, state: State, reason: str) -> Ending:
        return stopped(self.plan.fix.steps, self.plan.journal, index, state, reason)

    def _is_within(self, patience: timedelta) -> bool:
        """Of the last step that was applied."""
        times = (each.at for each in self.plan.journal if each.state is StepState.APPLIED and each.at)
        return any(self.desk.clock() < at + patience for at in times)

    def _save_console(self, step: InstanceCall) -> Check:
        console = checks.read_console(self.execution.cluster, step.ref.name)
        if isinstance(console, Check):
            return console
        if console:
            now = self.desk.clock()
            saved = SavedConsole(instance=step.ref, group=step.group, plan_id=self.plan.id, at=now, output=console)
            self.desk.store.save_console(saved)
        return Check()
