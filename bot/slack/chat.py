"""Calls to Slack, each with a timeout, and each failure as ChatDown."""

from collections.abc import Callable
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from bot.errors import ChatDown
from bot.slack.blocks import Message

TIMEOUT_SECONDS = 10
NOT_A_MEMBER = ("not_in_channel", "channel_not_found")


class Chat:
    def __init__(self, token: str, api_url: str) -> None:
        self.client = WebClient(token, base_url=api_url.removesuffix("/") + "/", timeout=TIMEOUT_SECONDS)
        self.client.retry_handlers.append(RateLimitErrorRetryHandler(max_retry_count=2))
        self._team = self._enterprise = None

    def check_token(self) -> None:
        home = _call(self.client.auth_test)
        self._team, self._enterprise = home.get("team_id"), home.get("enterprise_id")

    def check_app_token(self, app_token: str) -> None:
        _call(self.client.apps_connections_open, app_token=app_token)

    def post(self, channel: str, message: Message, thread_ts: str | None = None) -> str:
        content = {"text": message.text, "blocks": message.blocks, "unfurl_links": False, "unfurl_media": False}
        return str(_call(self.client.chat_postMessage, channel=channel, thread_ts=thread_ts, **content)["ts"])

    def update(self, channel: str, ts: str, message: Message) -> None:
        _call(self.client.chat_update, channel=channel, ts=ts, text=message.text, blocks=message.blocks)

    def whisper(self, response_url: str, message: Message) -> None:
        """To the one who asked or clicked, leaving the clicked message in place."""
        send = WebhookClient(response_url, timeout=TIMEOUT_SECONDS).send
        reply = _call(send, text=message.text, blocks=message.blocks, response_type="ephemeral", replace_original=False)
        if reply.status_code != 200:
            raise ChatDown(f"HTTP {reply.status_code}")

    def members_of(self, group: str) -> list[str]:
        return list(_call(self.client.usergroups_users_list, usergroup=group)["users"])

    def standing_of(self, user: str) -> str:
        found = _call(self.client.users_info, user=user)["user"]
        # Slack's is_stranger is false for an outsider who shares a channel with the bot.
        is_of_the_team = self._team and found.get("team_id") == self._team
        enterprise = (found.get("enterprise_user") or {}).get("enterprise_id")
        standings = {
            "from another organization": not (is_of_the_team or (enterprise and enterprise == self._enterprise)),
            "deactivated": found.get("deleted"),
            "a guest": found.get("is_restricted") or found.get("is_ultra_restricted"),
            "a bot": found.get("is_bot"),
        }
        return next((standing for standing, applies in standings.items() if applies), "")

    def is_shared_outside(self, channel: str) -> bool:
        found = _call(self.client.conversations_info, channel=channel)["channel"]
        return bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared"))


def _call(method: Callable[..., Any], **arguments: Any) -> Any:
    try:
        return method(**arguments)
    except SlackApiError as error:
        raise ChatDown(str(error.response.get("error") or "an error")[:100]) from None
    except (OSError, HTTPException) as error:
        raise ChatDown(f"no answer ({type(error).__name__})") from None
