"""What a command or a click does, once it has been acknowledged."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.changes.desk import Desk
from bot.commands import grammar, questions
from bot.commands.requests import request_for
from bot.errors import BadInput, ChatDown, StoreDown
from bot.settings import Settings
from bot.slack import answers, cards
from bot.slack.blocks import Message, context
from bot.slack.chat import Chat
from bot.sources.connection import Cluster
from bot.store.records import Conversation, Plan, new_id
from bot.store.store import Store
from playbooks.model.fix import FixRequest
from playbooks.model.report import Report

Payload = dict[str, Any]
_NOT_A_MEMBER = ("not_in_channel", "channel_not_found")
_CARD_IS_GONE = ("message_not_found", "cant_update_message", "edit_window_closed")
_INVITE = "Only you see this, and without buttons: scalewhy isn't in this channel. Invite it with /invite @scalewhy."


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
        name = self.settings.cluster(asked.cluster, channel).name
        cluster = self.clusters[name]
        if isinstance(asked, grammar.ShowConsole):
            saved = self.store.console(f"{name}:{asked.instance_id}")
            if saved is None:
                raise BadInput(
                    f"No console output of {asked.instance_id} is saved for cluster {name}. AWS may have had none."
                )
            self.chat.whisper(body["response_url"], answers.console_message(saved))
            return
        if isinstance(asked, grammar.Label | grammar.Grace | grammar.Abandon):
            self._post_card(request_for(cluster.world(), asked, cluster.home_namespace), user, channel, "")
            return
        if isinstance(asked, grammar.Scan):
            result = questions.scan(cluster.world_for_scan(asked.namespace), asked.namespace)
            public = private = answers.scan_answer(result, name, user)
        else:
            report = questions.why(cluster.world(), asked.target, cluster.home_namespace)
            public, private = self._with_buttons(report, user, channel), answers.answer(report, user, None)
        try:
            self.chat.post(channel, public)
        except ChatDown as error:
            if error.code not in _NOT_A_MEMBER:
                raise
            self.chat.whisper(body["response_url"], Message(private.text, [*private.blocks, context(_INVITE)]))

    def propose(self, body: Payload) -> None:
        conversation_id, _, number = body["actions"][0]["value"].rpartition("/")
        conversation = self.store.conversation(conversation_id)
        if conversation is None or not number.isdecimal() or int(number) >= len(conversation.offers):
            raise BadInput("That answer is no longer stored. Ask again for a fresh one.")
        thread_ts = body["message"].get("thread_ts") or body["message"]["ts"]
        self._post_card(conversation.offers[int(number)], body["user"]["id"], conversation.channel, thread_ts)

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

    def _post_card(self, request: FixRequest, user: str, channel: str, thread_ts: str) -> None:
        plan = self.desk.propose(request, user, channel, thread_ts)
        try:
            card_ts = self.chat.post(channel, cards.card(plan, self.settings.approvals), thread_ts or None)
        except ChatDown as error:
            if error.code not in _NOT_A_MEMBER:
                raise
            raise BadInput("A card needs scalewhy in this channel. Invite it with /invite @scalewhy.") from None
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
