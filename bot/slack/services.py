"""What every handler and routine works with."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

from bot.commands.spans import zone_named
from bot.errors import BadInput, ChatDown, Problem
from bot.service.audience import Audience
from bot.service.runtime import Runtime
from bot.slack.audience import INVITE, audience_of
from bot.slack.chat import NOT_A_MEMBER, Chat
from bot.slack.messages.blocks import Message, context, escape, line
from bot.slack.origin import Origin
from bot.slack.slash_command import SlashCommand
from bot.sources.connection import Cluster


@dataclass(frozen=True)
class Services(Runtime):
    chat: Chat

    @cached_property
    def slash_command(self) -> SlashCommand:
        return SlashCommand(self.store.memory, self.chat.user_id)

    def tell(self, origin: Origin, problem: Problem, cluster: str) -> None:
        told = problem.worded_for(origin.command or self.slash_command.name())
        self.chat.whisper(origin, line(f"{told} (Cluster {cluster})" if cluster else told))

    def audience(self, channel: str) -> Audience:
        return audience_of(channel, self.settings.reading, self.chat)


@dataclass(frozen=True)
class Exchange:
    """One request, once its cluster is settled."""

    services: Services
    origin: Origin
    audience: Audience
    cluster: Cluster
    remark: str = ""  # how the request was understood
    is_guess: bool = False  # whether its target was only taken from words that don't give its kind

    @property
    def cluster_name(self) -> str:
        return self.cluster.settings.name

    @cached_property
    def zone(self) -> ZoneInfo:
        """The asker's own. A reply that depends on it names it."""
        with suppress(ChatDown, BadInput):
            return zone_named(self.services.chat.timezone_of(self.origin.user))
        return ZoneInfo("UTC")

    def reply(self, message: Message, private: Message | None = None) -> str:
        """For all to see where that is possible. Returns the message's ts if so."""
        chat, origin, why_private = self.services.chat, self.origin, self.audience.why_private
        try:
            if not why_private:
                return chat.post(origin.channel, self._remarked(message), origin.thread_ts or None)
        except ChatDown as error:
            why_private = INVITE if error.code in NOT_A_MEMBER else f"{error}."
        shown = self._remarked(private or message)
        chat.whisper(origin, Message(shown.text, [*shown.blocks, context(escape(f"Only you see this: {why_private}"))]))
        return ""

    def publish(self, message: Message, otherwise: str) -> str:
        """For what is of no use unless the channel sees it. `otherwise` starts the refusal."""
        try:
            if not self.audience.why_private:
                return self.services.chat.post(
                    self.origin.channel, self._remarked(message), self.origin.thread_ts or None
                )
        except ChatDown as error:
            if error.code not in NOT_A_MEMBER:
                raise
        raise BadInput(f"{otherwise}: {self.audience.why_private or INVITE}")

    def whisper(self, message: Message) -> None:
        self.services.chat.whisper(self.origin, self._remarked(message))

    def _remarked(self, message: Message) -> Message:
        return Message(message.text, [*message.blocks, context(escape(self.remark, 400))]) if self.remark else message
