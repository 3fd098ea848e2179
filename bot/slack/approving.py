"""Changes as Slack sees them: cards, their buttons, their results and their records."""

from dataclasses import dataclass, replace
from itertools import islice

from bot.changes.announcing import is_posting_over
from bot.changes.desk import Desk
from bot.changes.lifecycle import Lifecycle
from bot.commands.asked import Change
from bot.commands.requests import request_for
from bot.errors import BadInput, ChatDown
from bot.service import metrics
from bot.service.audience import Audience
from bot.slack.audience import INVITE
from bot.slack.chat import NO_LONGER_THERE, NOT_A_MEMBER
from bot.slack.messages import cards, records
from bot.slack.requests import Request
from bot.slack.routines import proofs
from bot.slack.services import Exchange, Services
from bot.store.records import Plan
from playbooks.model.fix import FixRequest

AUDIT_ENTRIES_SEARCHED = 5000


@dataclass(frozen=True)
class Approving:
    services: Services
    desk: Desk

    def lifecycle(self) -> Lifecycle:
        """For the workers, which apply what this desk approved and report to its cards."""
        return Lifecycle(self.desk, self.announce)

    def request(self, exchange: Exchange, asked: Change) -> None:
        origin, audience, cluster = exchange.origin, exchange.audience, exchange.cluster
        with self.desk.auditing_refusal(exchange.cluster_name, origin.user, origin.channel):
            asked = replace(asked, target=audience.target(asked.target))
            request = request_for(audience.view_of(cluster.world()), asked, cluster.home_namespace)
        self._post_card(request, origin.user, origin.channel, origin.thread_ts, audience)

    def propose(self, click: Request) -> None:
        origin, (conversation_id, _, number) = click.origin, click.text.rpartition("/")
        conversation = self.services.store.conversation(conversation_id)
        if conversation is None or not number.isdecimal() or int(number) >= len(conversation.offers):
            raise BadInput("That answer is no longer stored. Ask again for a fresh one.")
        frees = conversation.frees[int(number)] if conversation.frees else ()
        self._post_card(
            conversation.offers[int(number)], origin.user, conversation.channel, origin.thread_ts, frees=frees
        )

    def follow_up(self, click: Request) -> None:
        """Undo, or Propose again."""
        plan = self.desk.plan(click.text)
        request = plan.undoing if click.what == "undo" else plan.fix.request
        if request is None:
            raise BadInput("That plan has nothing that can be undone.")
        self._post_card(request, click.origin.user, plan.channel, plan.thread_ts)

    def decide(self, click: Request) -> None:
        self.desk.decide(click.text, click.origin.user, click.ts, approve=click.what == "approve")

    def announce(self, plan: Plan) -> None:
        chat, command = self.services.chat, self.services.slash_command.name()
        if plan.announced is not plan.state:
            proofs.begin(self.services, plan)
        try:
            if plan.card_ts:
                chat.update(plan.channel, plan.card_ts, cards.card(plan, self.services.settings.approvals, command))
        except ChatDown as error:
            if error.code not in NO_LONGER_THERE:
                raise ChatDown(error.code) from None  # whether it arrived doesn't matter: an update can be repeated
        if (message := cards.result(plan, command)) and not is_posting_over(plan):
            chat.post(plan.channel, message, plan.thread_ts)
        if plan.announced is not plan.state:
            metrics.PLANS.labels(plan.fix.request.target.cluster, plan.state).inc()

    def show_console(self, exchange: Exchange, instance_id: str) -> None:
        cluster = exchange.cluster_name
        if not exchange.audience.sees_boot_logs:
            raise BadInput("Boot logs aren't shown in this channel: it isn't among reading.boot_logs in the settings.")
        if not (saved := self.services.store.console(f"{cluster}:{instance_id}")):
            raise BadInput(f"No console output of {instance_id} is saved for cluster {cluster}. AWS may have had none.")
        exchange.whisper(records.console_message(saved))

    def show_audit(self, exchange: Exchange, namespace: str) -> None:
        audience, cluster = exchange.audience, exchange.cluster_name
        if namespace:
            audience.check(namespace)
        newest = islice(self.services.store.audit(cluster, newest_first=True), AUDIT_ENTRIES_SEARCHED)
        placed = ((each, each.subject.namespace if each.subject else "") for each in newest)
        shown = (each for each, where in placed if audience.allows(where) and namespace in ("", where))
        exchange.whisper(records.audit_message(cluster, list(islice(shown, records.MOST_ENTRIES)), namespace))

    def _post_card(
        self,
        request: FixRequest,
        user: str,
        channel: str,
        thread_ts: str,
        asked_by: Audience | None = None,
        frees: tuple[str, ...] = (),
    ) -> None:
        """With `asked_by`, someone typed the change instead of pressing a button."""
        with self.desk.auditing_refusal(request.target.cluster, user, channel, request.target):
            audience = asked_by or self.services.audience(channel)
            audience.check(request.target.namespace)
            if audience.why_private:
                raise BadInput(f"No card was posted: {audience.why_private}")
        plan = self.desk.propose(request, user, channel, thread_ts, is_typed=asked_by is not None, frees=frees)
        try:
            card = cards.card(plan, self.services.settings.approvals)
            card_ts = self.services.chat.post(channel, card, thread_ts or None)
        except ChatDown as error:
            if error.code not in NOT_A_MEMBER:
                raise
            raise BadInput(f"No card was posted: {INVITE}") from None
        self.desk.attach_card(plan.id, card_ts)
