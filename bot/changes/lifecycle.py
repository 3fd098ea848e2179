"""One look at a plan: expire, apply or verify it, tell Slack, and set the next look."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Event

from msgspec.structs import replace

from bot.changes import reversion
from bot.changes.execution import Execution
from bot.changes.fallback import fall_back
from bot.changes.outcomes import Ending, skipped
from bot.errors import ChatDown, Problem
from bot.sources.connection import Cluster
from bot.store.records import Plan, State, StepState
from bot.store.store import Store
from playbooks import wording
from playbooks.fixes.progress import Progress, progress

log = logging.getLogger(__name__)
SOON = timedelta(seconds=1)
LATEST_LOOK = timedelta(seconds=15)
GIVE_UP_ANNOUNCING = timedelta(days=1)


@dataclass(frozen=True)
class Lifecycle:
    store: Store
    clusters: Mapping[str, Cluster]
    announce: Callable[[Plan], None]
    clock: Callable[[], datetime]
    stopping: Event = field(default_factory=Event)

    def look_at(self, plan_id: str) -> None:
        plan = self.store.plan(plan_id)
        if plan:
            self._announce(plan)
            if (ending := self._advance(plan)) and (moved := self._move(plan, ending)):
                self._announce(moved)
        self.store.update_plan(plan_id, lambda stored: stored, self._next_look)

    def _advance(self, plan: Plan) -> Ending | None:
        cluster = self.clusters[plan.fix.request.target.cluster]
        if plan.state is State.PROPOSED and self.clock() >= plan.expires_at:
            return Ending(State.EXPIRED, "Nobody approved it in time, so nothing was written.")
        if self._may_be_reverted(plan):
            return self._reverted(plan, cluster)
        if plan.state not in (State.APPROVED, State.WATCHING):
            return None
        if plan.gave_up_at:
            return self._fall_back(plan, cluster)
        is_approved = plan.state is State.APPROVED
        ending = (
            Execution(self.store, cluster, self.clock, self.stopping).run(plan)
            if is_approved
            else self._verify(plan, cluster)
        )
        if ending is None or not plan.fix.fallback or ending.state not in (State.FAILED, State.UNVERIFIED):
            return ending

        def given_up(stored: Plan) -> Plan | None:
            is_same = stored.state is plan.state and not stored.gave_up_at
            return replace(stored, gave_up_at=self.clock(), outcome=ending.outcome) if is_same else None

        stored = self.store.update_plan(plan.id, given_up)
        return self._fall_back(stored, cluster) if stored else None

    def _fall_back(self, plan: Plan, cluster: Cluster) -> Ending | None:
        result = fall_back(cluster, plan, self.clock())
        state = State.FAILED if plan.state is State.APPROVED else State.UNVERIFIED
        return None if result is None else Ending(state, f"{plan.outcome} {result}".strip())

    def _may_be_reverted(self, plan: Plan) -> bool:
        is_recent = self.clock() - plan.changed_at < reversion.WATCHED_FOR
        return plan.state in (State.VERIFIED, State.UNEXERCISED) and is_recent and bool(reversion.settings_made(plan))

    def _reverted(self, plan: Plan, cluster: Cluster) -> Ending | None:
        if plan.fix.fallback:
            return None  # a cordon is meant to be lifted
        what = reversion.reverted(cluster, self.store, plan, self.clock() - plan.changed_at)
        return Ending(State.REVERTED, what) if what else None

    def _verify(self, plan: Plan, cluster: Cluster) -> Ending | None:
        effect, waited = plan.fix.effect, (self.clock() - plan.changed_at).total_seconds()
        assert effect.done_when is not None
        if ending := self._reverted(plan, cluster):
            return ending
        try:
            seen = progress(
                cluster.world(), plan.fix.request.target, effect.done_when, skipped(plan.fix.steps, plan.journal)
            )
        except Problem as problem:
            seen = Progress(False, str(problem).removesuffix("."))
        if seen.is_done and waited >= effect.not_before_seconds:
            return Ending(State.VERIFIED, f"{seen.observed}. {plan.outcome}".strip())
        if waited >= effect.within_seconds:
            outcome = f"After {wording.span(waited)}, {seen.observed}. Predicted: {effect.text} {plan.outcome}"
            return Ending(State.UNVERIFIED, outcome.strip())
        return None

    def _move(self, plan: Plan, ending: Ending) -> Plan | None:
        def moved(stored: Plan) -> Plan | None:
            # Another replica may have sent a step since this one decided that nothing was written.
            is_unwritten = ending.state in (State.STALE, State.EXPIRED)
            unsent = (StepState.PENDING, StepState.SKIPPED)
            is_overtaken = is_unwritten and any(entry.state not in unsent for entry in stored.journal)
            if stored.state is not plan.state or is_overtaken:
                return None
            return replace(stored, state=ending.state, outcome=ending.outcome, changed_at=self.clock())

        return self.store.update_plan(plan.id, moved)

    def _announce(self, plan: Plan) -> None:
        """At least once: the mark follows the message, and a Slack outage never holds up the work."""
        if plan.announced is plan.state:
            return
        try:
            self.announce(plan)
        except ChatDown as error:
            log.warning("plan %s: couldn't announce %s: %s", plan.id, plan.state, error)
            return
        self.store.update_plan(plan.id, lambda stored: replace(stored, announced=plan.state))

    def _next_look(self, plan: Plan) -> datetime | None:
        now = self.clock()
        age = now - plan.changed_at
        if plan.state is State.PROPOSED:
            return plan.expires_at
        is_running = plan.state in (State.APPROVED, State.WATCHING)
        if is_running or (plan.announced is not plan.state and age < GIVE_UP_ANNOUNCING):
            return now + min(LATEST_LOOK, max(SOON, age / 10))
        return now + reversion.LOOK_EVERY if self._may_be_reverted(plan) else None
