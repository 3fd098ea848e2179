"""What a command or a click does, once it has been acknowledged."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from bot.changes.desk import Desk
from bot.commands import grammar, questions
from bot.commands.requests import request_for
from bot.errors import BadInput, ChatDown, StoreDown
from bot.settings import Settings
from bot.slack import answers, cards
from bot.slack.audience import INVITE, Audience, audience_of
from bot.slack.blocks import Message, context, escape, line
from bot.slack.chat import NOT_A_MEMBER, Chat
from bot.sources.connection import Cluster
from bot.store.records import Conversation, Plan, new_id
from bot.store.store import Store
from playbooks.model.fix import FixRequest
from playbooks.model.report import Report

Payload = dict[str, Any]
AUDIT_ENTRIES_SEARCHED = 5000
_CARD_IS_GONE = ("message_not_found", "cant_update_message", "edit_window_closed")


@dataclass(frozen=True)
class Handlers:
    settings: Settings
    clusters: Mapping[str, Cluster]
    store: Store
    desk: Desk
    chat: Chat

    def command(self, body: Payload) -> None:
        asked, user, channel = grammar.parse(body.get("text") or ""), body["user_id"], body["channel_id"]
        if isinstance(asked, grammar.Help):
            self.chat.whisper(body["response_url"], answers.help_message(body["command"], list(self.clusters)))
            return
        if isinstance(asked, grammar.BreakGlass):
            self.desk.decide(asked.plan_id, user, "", approve=True, break_glass=asked.reason)
            self.chat.whisper(body["response_url"], line("Approved by break-glass. The card's thread gets the result."))
            return
        audience = audience_of(channel, self.settings.reading, self.chat)
        name = self.settings.cluster(asked.cluster, channel).name
        if isinstance(asked, grammar.ShowConsole):
            self.chat.whisper(body["response_url"], self._console(name, asked.instance_id, audience))
        elif isinstance(asked, grammar.ShowAudit):
            self.chat.whisper(body["response_url"], self._audit(name, asked.namespace, audience))
        elif isinstance(asked, grammar.Why | grammar.Scan):
            self._answer(body, asked, self.clusters[name], audience)
        else:
            with self.desk.auditing_refusal(name, user, channel):
                asked, cluster = replace(asked, target=audience.target(asked.target)), self.clusters[name]
                request = request_for(audience.view_of(cluster.world()), asked, cluster.home_namespace)
            self._post_card(request, user, channel, "", audience)

    def propose(self, body: Payload) -> None:
        conversation_id, _, number = body["actions"][0]["value"].rpartition("/")
        conversation = self.store.conversation(conversation_id)
        if conversation is None or not number.isdecimal() or int(number) >= len(conversation.offers):
            raise BadInput("That answer is no longer stored. Ask again for a fresh one.")
        thread_ts = body["message"].get("thread_ts") or body["message"]["ts"]
        self._post_card(conversation.offers[int(number)], body["user"]["id"], conversation.channel, thread_ts)

    def follow_up(self, body: Payload) -> None:
        """Undo, or Propose again."""
        action = body["actions"][0]
        plan = self.desk.plan(action["value"])
        request = plan.undoing if action["action_id"] == "undo" else plan.fix.request
        if request is None:
            raise BadInput("That plan has nothing that can be undone.")
        self._post_card(request, body["user"]["id"], plan.channel, plan.thread_ts)

    def decide(self, body: Payload) -> None:
        action = body["actions"][0]
        is_approval = action["action_id"] == "approve"
        self.desk.decide(action["value"], body["user"]["id"], body["message"]["ts"], approve=is_approval)

    def announce(self, plan: Plan) -> None:
        try:
            if plan.card_ts:
                self.chat.update(plan.channel, plan.card_ts, cards.card(plan, self.settings.approvals))
        except ChatDown as error:
            if error.code not in _CARD_IS_GONE:
                raise
        if message := cards.result(plan):
            self.chat.post(plan.channel, message, plan.thread_ts)

    def _answer(self, body: Payload, asked: grammar.Why | grammar.Scan, cluster: Cluster, audience: Audience) -> None:
        user, channel, why_private = body["user_id"], body["channel_id"], audience.why_private
        if isinstance(asked, grammar.Scan):
            namespace = audience.namespace(asked.namespace)
            result = questions.scan(audience.view_of(cluster.world_for_scan(namespace)), namespace)
            public = private = answers.scan_answer(result, cluster.settings.name, user)
        else:
            target = audience.target(asked.target)
            report = questions.why(audience.view_of(cluster.world()), target, cluster.home_namespace)
            audience.check(report.target.namespace)
            public, private = self._with_buttons(report, user, channel), answers.answer(report, user, None)
        try:
            if not why_private:
                self.chat.post(channel, public)
                return
        except ChatDown as error:
            why_private = INVITE if error.code in NOT_A_MEMBER else f"{error}."
        remark = context(escape(f"Only you see this, and without buttons: {why_private}"))
        self.chat.whisper(body["response_url"], Message(private.text, [*private.blocks, remark]))

    def _console(self, cluster: str, instance_id: str, audience: Audience) -> Message:
        if not audience.sees_boot_logs:
            raise BadInput("Boot logs aren't shown in this channel: it isn't among reading.boot_logs in the settings.")
        if saved := self.store.console(f"{cluster}:{instance_id}"):
            return answers.console_message(saved)
        raise BadInput(f"No console output of {instance_id} is saved for cluster {cluster}. AWS may have had none.")

    def _audit(self, cluster: str, namespace: str, audience: Audience) -> Message:
        if namespace:
            audience.check(namespace)
        newest = islice(self.store.audit(cluster, newest_first=True), AUDIT_ENTRIES_SEARCHED)
        placed = ((each, each.subject.namespace if each.subject else "") for each in newest)
        shown = (each for each, where in placed if audience.allows(where) and namespace in ("", where))
        return answers.audit_message(cluster, list(islice(shown, answers.MOST_ROWS)))

    def _post_card(
        self, request: FixRequest, user: str, channel: str, thread_ts: str, audience: Audience | None = None
    ) -> None:
        with self.desk.auditing_refusal(request.target.cluster, user, channel, request.target):
            audience = audience or audience_of(channel, self.settings.reading, self.chat)
            audience.check(request.target.namespace)
            if audience.why_private:
                raise BadInput(f"No card was posted: {audience.why_private}")
        plan = self.desk.propose(request, user, channel, thread_ts)
        try:
            card_ts = self.chat.post(channel, cards.card(plan, self.settings.approvals), thread_ts or None)
        except ChatDown as error:
            if error.code not in NOT_A_MEMBER:
                raise
            raise BadInput(f"No card was posted: {INVITE}") from None
        self.desk.attach_card(plan.id, card_ts)

    def _with_buttons(self, report: Report, user: str, channel: str) -> Message:
        if not report.fixes:
            return answers.answer(report, user, None)
        if self.settings.approvals.is_read_only:
            remark = "No approvers are configured, so there are no buttons. The terminal's answer has the commands."
            return answers.answer(report, user, None, remark)
        offers = tuple(fix.request for fix in report.fixes)
        conversation_id = new_id(report.target.cluster)
        conversation = Conversation(
            id=conversation_id, channel=channel, asked_by=user, target=report.target, offers=offers
        )
        try:
            self.store.save_conversation(conversation)
        except StoreDown as error:
            return answers.answer(report, user, None, f"No buttons: {error}")
        return answers.answer(report, user, conversation.id)
