"""One look at a plan: expire, apply or verify it, tell Slack, and set the next look."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Event

from msgspec.structs import replace

from bot.changes import reversion
from bot.changes.announcing import tell_news
from bot.changes.applying import Applying
from bot.changes.desk import Desk
from bot.changes.execution import Execution
from bot.changes.fallback import fall_back
from bot.changes.outcomes import Ending, skipped
from bot.errors import Problem
from bot.sources.connection import Cluster
from bot.store.records import Plan, State
from playbooks import wording
from playbooks.fixes.progress import Progress, progress

SOON = timedelta(seconds=1)
LATEST_LOOK = timedelta(seconds=15)
GIVE_UP_ANNOUNCING = timedelta(days=1)


@dataclass(frozen=True)
class Lifecycle:
    desk: Desk  # with the settings in force
    announce: Callable[[Plan], None]
    stopping: Event = field(default_factory=Event)

    def look_at(self, plan_id: str) -> None:
        store, clock = self.desk.store, self.desk.clock
        if plan := store.plan(plan_id):
            tell_news(store, plan, self.announce, clock())
            execution = Execution(store, self.desk.clusters[plan.fix.request.target.cluster], clock, plan)
            ending = self._advance(execution)
            moved = self._move(execution.plan, ending) if ending else None
            if (moved or execution.plan.late_results != plan.late_results) and (latest := store.plan(plan_id)):
                tell_news(store, latest, self.announce, clock())
        store.update_plan(plan_id, lambda stored: stored, self._next_look)

    def _advance(self, execution: Execution) -> Ending | None:
        plan = execution.plan
        if plan.is_running:
            return self._fall_back(execution) if plan.gave_up_at else self._run(execution)
        if plan.state is State.PROPOSED and self.desk.clock() >= plan.expires_at:
            return Ending(State.EXPIRED, "Nobody approved it in time, so nothing was written.")
        for index in self._may_yet_land(plan):
            execution.look_again(index)
        return self._reverted(plan, execution.cluster) if self._may_be_reverted(plan) else None

    def _run(self, execution: Execution) -> Ending | None:
        if execution.plan.state is State.APPROVED:
            ending = Applying(self.desk, execution, self.stopping).run()
        else:
            ending = self._verify(execution.plan, execution.cluster)
        if ending is None or not execution.plan.fix.fallback or ending.state not in (State.FAILED, State.UNVERIFIED):
            return ending
        if given_up := self._unless_overtaken(execution.plan, gave_up_at=self.desk.clock(), outcome=ending.outcome):
            execution.plan = given_up
            return self._fall_back(execution)
        return None

    def _fall_back(self, execution: Execution) -> Ending | None:
        result, plan = fall_back(self.desk, execution, self.stopping), execution.plan
        state = State.FAILED if plan.state is State.APPROVED else State.UNVERIFIED
        return None if result is None else Ending(state, f"{plan.outcome} {result}".strip())

    def _may_yet_land(self, plan: Plan) -> list[int]:
        """The steps of a plan that has ended whose calls are still looked out for."""
        is_recent = self.desk.clock() - plan.changed_at < reversion.WATCHED_FOR
        return [index for index, entry in enumerate(plan.entries) if entry.is_in_doubt and is_recent]

    def _may_be_reverted(self, plan: Plan) -> bool:
        is_recent = self.desk.clock() - plan.changed_at < reversion.WATCHED_FOR
        return plan.state in (State.VERIFIED, State.UNEXERCISED) and is_recent and bool(reversion.settings_made(plan))

    def _reverted(self, plan: Plan, cluster: Cluster) -> Ending | None:
        if plan.fix.fallback:
            return None  # a cordon is meant to be lifted
        what = reversion.reverted(cluster, self.desk.store, plan, self.desk.clock() - plan.changed_at)
        return Ending(State.REVERTED, what) if what else None

    def _verify(self, plan: Plan, cluster: Cluster) -> Ending | None:
        effect, waited = plan.fix.effect, (self.desk.clock() - plan.changed_at).total_seconds()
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
        now = self.desk.clock()
        return self._unless_overtaken(
            plan, state=ending.state, outcome=ending.outcome, changed_at=now, unconfirmed_posts=()
        )

    def _unless_overtaken(self, plan: Plan, **fields: object) -> Plan | None:
        """An outcome is worded from the journal, and another replica may have taken a step since."""

        def changed(stored: Plan) -> Plan | None:
            is_same = (stored.state, stored.gave_up_at, stored.entries) == (plan.state, plan.gave_up_at, plan.entries)
            return replace(stored, **fields) if is_same else None

        return self.desk.store.update_plan(plan.id, changed)

    def _next_look(self, plan: Plan) -> datetime | None:
        now = self.desk.clock()
        age = now - plan.changed_at
        if plan.state is State.PROPOSED:
            return plan.expires_at
        last_news = max([plan.changed_at, *(entry.at for entry in plan.entries if entry.at)])
        if plan.is_running or (plan.has_news and now - last_news < GIVE_UP_ANNOUNCING):
            return now + min(LATEST_LOOK, max(SOON, age / 10))
        return now + reversion.LOOK_EVERY if self._may_be_reverted(plan) or self._may_yet_land(plan) else None
