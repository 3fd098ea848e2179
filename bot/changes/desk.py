"""What people do to a plan: propose, approve and reject. Nothing here writes to a cluster."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from bot.changes import policy
from bot.errors import BadInput
from bot.settings import Approvals
from bot.sources.connection import Cluster
from bot.store.records import JournalEntry, Plan, State, new_id
from bot.store.store import Store
from playbooks.fixes.build import build
from playbooks.model.fix import FixRequest, Refusal

log = logging.getLogger(__name__)
LONGEST_CHANGE = 7000  # characters; a card shows the whole change or isn't posted


@dataclass(frozen=True)
class Desk:
    approvals: Approvals
    store: Store
    clusters: Mapping[str, Cluster]
    members_of: policy.GroupMembers
    clock: Callable[[], datetime]

    def propose(self, request: FixRequest, user: str, channel: str, thread_ts: str) -> Plan:
        """Without a `thread_ts`, someone asked for the change directly, and its card starts a thread."""
        fix = build(self._cluster(request).world(), request)
        if isinstance(fix, Refusal) and not thread_ts:
            raise BadInput(f"Nothing was proposed: {fix.reason.removesuffix('.')}.")
        if isinstance(fix, Refusal):
            raise BadInput(f"That fix no longer applies: {fix.reason.removesuffix('.')}. Ask again for a fresh answer.")
        if not policy.approvers_of(self.approvals, fix):
            raise BadInput(
                f"Nobody is configured to approve {fix.kind} in {request.target.namespace or request.target}."
            )
        if sum(map(len, fix.change)) > LONGEST_CHANGE:
            raise BadInput("That change is too long to show in full on a card. Make it from the terminal's answer.")
        now = self.clock()
        plan = Plan(
            id=new_id(request.target.cluster),
            fix=fix,
            channel=channel,
            thread_ts=thread_ts,
            proposed_by=user,
            proposed_at=now,
            expires_at=now + self.approvals.expire_after,
            changed_at=now,
            journal=tuple(JournalEntry() for _ in fix.steps),
        )
        self.store.add_plan(plan)
        log.info("plan %s: %s on %s proposed by %s", plan.id, fix.kind, request.target, user)
        return plan

    def attach_card(self, plan_id: str, card_ts: str) -> None:
        self.store.update_plan(
            plan_id, lambda plan: replace(plan, card_ts=card_ts, thread_ts=plan.thread_ts or card_ts)
        )

    def decide(self, plan_id: str, user: str, card_ts: str, *, approve: bool) -> Plan:
        plan = self.store.plan(plan_id)
        if plan is None:
            raise BadInput("That plan is no longer stored, so nothing was done. Ask again for a fresh answer.")
        self._cluster(plan.fix.request)  # or no worker would ever take the plan
        policy.check_approver(self.approvals, plan, user, self.members_of)
        if approve and user == plan.proposed_by and policy.needs_second_person(self.approvals, plan.fix):
            raise BadInput("You proposed this change, and it needs a second person to approve it.")
        now, state = self.clock(), State.APPROVED if approve else State.REJECTED

        def decided(stored: Plan) -> Plan:
            if stored.state is State.EXPIRED or (stored.state is State.PROPOSED and now >= stored.expires_at):
                raise BadInput("That card has expired, so nothing was done. Press the fix's button again.")
            if stored.state is not State.PROPOSED:
                raise BadInput(f"That plan was already {'rejected' if stored.state is State.REJECTED else 'approved'}.")
            card = stored.card_ts or card_ts
            return replace(
                stored,
                state=state,
                changed_at=now,
                decided_by=user,
                decided_at=now,
                card_ts=card,
                thread_ts=stored.thread_ts or card,
            )

        plan = self.store.update_plan(plan_id, decided, lambda _: now) or plan
        log.info("plan %s: %s by %s", plan.id, plan.state, user)
        return plan

    def _cluster(self, request: FixRequest) -> Cluster:
        if request.target.cluster not in self.clusters:
            raise BadInput(f"Cluster {request.target.cluster} is no longer configured, so nothing was done.")
        return self.clusters[request.target.cluster]
