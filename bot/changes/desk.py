"""What people do to a plan: propose, approve, reject and undo. Nothing here writes to a cluster."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from bot.changes import policy
from bot.changes.cap import check_cap
from bot.changes.rehearsal import rehearsed
from bot.errors import BadInput
from bot.settings import Approvals
from bot.sources.connection import Cluster
from bot.store.audit import AuditEntry
from bot.store.records import JournalEntry, Plan, State, new_id
from bot.store.store import Store, Unconfirmed
from playbooks.fixes.build import build
from playbooks.fixes.kinds.git_pull_request import ThroughGit
from playbooks.fixes.kinds.undo import Undo
from playbooks.fixes.registry import removal_by
from playbooks.fixes.subjects import subjects_of
from playbooks.model.fix import FixRequest, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.unread import Gone
from playbooks.savings.plan import nodes_freed_by

LONGEST_CHANGE = 7000  # characters; a card shows the whole change or isn't posted


@dataclass(frozen=True)
class Desk:
    approvals: Approvals
    store: Store
    clusters: Mapping[str, Cluster]
    directory: policy.Directory
    clock: Callable[[], datetime]

    def propose(
        self,
        request: FixRequest,
        user: str,
        channel: str,
        thread_ts: str,
        *,
        is_typed: bool = False,
        frees: tuple[str, ...] = (),
    ) -> Plan:
        """Without a `thread_ts`, its card starts a thread. `frees` are the nodes that a savings plan gave for it."""
        with self.auditing_refusal(request.target.cluster, user, channel, request.target):
            plan = self._drawn_up(request, user, channel, thread_ts, is_typed or not thread_ts)
            policy.check_protection(self.approvals, plan)
            check_cap(self.approvals.removal_cap, self.store, plan, plan.proposed_at)
        plan = replace(plan, frees=frees or nodes_freed_by(self._cluster(request).world_for_scan(""), plan.fix))
        self.store.add_plan(plan)
        return plan

    def plan(self, plan_id: str) -> Plan:
        if plan := self.store.plan(plan_id):
            return plan
        raise BadInput("That plan is no longer stored, so nothing was done. Ask again for a fresh answer.")

    def attach_card(self, plan_id: str, card_ts: str) -> None:
        self.store.update_plan(
            plan_id, lambda plan: replace(plan, card_ts=card_ts, thread_ts=plan.thread_ts or card_ts)
        )

    def decide(self, plan_id: str, user: str, card_ts: str, *, approve: bool, break_glass: str = "") -> Plan:
        """`break_glass` is the reason for approving one's own change."""
        plan = self.plan(plan_id)
        target = plan.fix.request.target
        with self.auditing_refusal(target.cluster, user, plan.channel, target, plan):
            self._cluster(plan.fix.request)  # or no worker would ever take the plan
            listed_as = policy.check_approver(self.approvals, plan, user, self.directory)
            if approve:
                policy.check_second_person(self.approvals, plan, user, break_glass)
                policy.check_protection(self.approvals, plan)
            now, state = self.clock(), State.APPROVED if approve else State.REJECTED

            def decided(stored: Plan) -> Plan:
                _check_is_open(stored, now)
                if approve:
                    check_cap(self.approvals.removal_cap, self.store, stored, now)
                card = stored.card_ts or card_ts
                moved = replace(stored, state=state, changed_at=now, card_ts=card, thread_ts=stored.thread_ts or card)
                return replace(moved, decided_by=user, decided_at=now, break_glass=break_glass, approved_as=listed_as)

            try:
                stored = self.store.update_plan(plan_id, decided, lambda _: now, after_others=approve)
            except Unconfirmed as error:
                raise Unconfirmed(
                    f"{error} It may have stored your decision first. If so, the card will show it once Redis is back."
                ) from error
            return stored or self.plan(plan_id)  # it has just been lost, which this says

    @contextmanager
    def auditing_refusal(
        self, cluster: str, user: str, channel: str, subject: Ref | None = None, plan: Plan | None = None
    ) -> Iterator[None]:
        try:
            yield
        except BadInput as refusal:
            entry = AuditEntry(at=self.clock(), event="refused", cluster=cluster, user=user, channel=channel)
            entry = replace(entry, subject=subject, detail=str(refusal))
            self.store.record(replace(entry, plan=plan.id, kind=plan.fix.kind) if plan else entry)
            raise

    def _drawn_up(self, request: FixRequest, user: str, channel: str, thread_ts: str, is_typed: bool) -> Plan:
        cluster = self._cluster(request)
        world = cluster.world()
        world.pasts, world.backtests = cluster.pasts, True
        fix = build(world, request)
        if isinstance(fix, Refusal) and (is_typed or isinstance(request.edit, Undo | ThroughGit)):
            raise BadInput(f"Nothing was proposed: {fix.reason.removesuffix('.')}.")
        if isinstance(fix, Refusal):
            raise BadInput(f"That fix no longer applies: {fix.reason.removesuffix('.')}. Ask again for a fresh answer.")
        if not policy.approvers_of(self.approvals, fix):
            raise BadInput(
                f"Nobody is configured to approve {fix.kind} in {request.target.namespace or request.target}."
            )
        if sum(map(len, fix.change)) > LONGEST_CHANGE:
            raise BadInput("That change is too long to show in full on a card. Make it from the terminal's answer.")
        try:
            subjects = subjects_of(world, fix, needs_groups=bool(self.approvals.protected.groups))
            inverses = rehearsed(cluster, fix.steps)
            removes = removal_by(world, fix) if self.approvals.removal_cap.is_set else None
        except (BadInput, Gone) as reason:
            raise BadInput(f"Nothing was proposed: {str(reason).removesuffix('.')}.") from None
        # Doing it again takes a fresh answer, whose fix checks that it is still safe.
        is_undoable = fix.is_reversible and all(inverses) and not isinstance(request.edit, Undo)
        now = self.clock()
        return Plan(
            id=new_id(request.target.cluster),
            fix=fix,
            channel=channel,
            thread_ts=thread_ts,
            proposed_by=user,
            proposed_at=now,
            expires_at=now + self.approvals.expire_after,
            changed_at=now,
            journal=tuple(JournalEntry() for _ in fix.steps),
            subjects=subjects,
            knows_groups=bool(self.approvals.protected.groups),
            removes=removes,
            inverses=inverses if is_undoable else (),
        )

    def _cluster(self, request: FixRequest) -> Cluster:
        if request.target.cluster not in self.clusters:
            raise BadInput(f"Cluster {request.target.cluster} is no longer configured, so nothing was done.")
        return self.clusters[request.target.cluster]


def _check_is_open(plan: Plan, now: datetime) -> None:
    is_unanswered = plan.state is State.EXPIRED or (plan.state is State.PROPOSED and now >= plan.expires_at)
    if is_unanswered:
        raise BadInput("That card has expired, so nothing was done. Press Propose again.")
    if plan.state is not State.PROPOSED:
        raise BadInput(f"That plan was already {'rejected' if plan.state is State.REJECTED else 'approved'}.")
