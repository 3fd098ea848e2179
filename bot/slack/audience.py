"""Who is in a channel, as Slack tells it."""

from dataclasses import replace

from bot.errors import BadInput, ChatDown
from bot.service.audience import Audience, scope_of
from bot.settings import Reading
from bot.slack.chat import NOT_A_MEMBER, Chat

INVITE = "scalewhy isn't in this channel. Invite it with /invite @scalewhy."


def audience_of(channel: str, reading: Reading, chat: Chat) -> Audience:
    audience = scope_of(channel, reading)
    try:
        if channel not in reading.shared_channels and chat.is_shared_outside(channel):
            raise BadInput(
                "scalewhy doesn't answer here: this channel is shared with another organization, "
                "and isn't among reading.shared_channels in its settings."
            )
    except ChatDown as error:
        unknown = f"Slack didn't say whether outsiders are in this channel ({error.code})."
        hint = " The app needs channels:read, groups:read, im:read and mpim:read." * (error.code == "missing_scope")
        return replace(audience, why_private=INVITE if error.code in NOT_A_MEMBER else unknown + hint, failure=error)
    return audience
