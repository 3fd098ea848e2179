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


class Chat:
    def __init__(self, token: str, api_url: str) -> None:
        self.client = WebClient(token, base_url=api_url.removesuffix("/") + "/", timeout=TIMEOUT_SECONDS)
        self.client.retry_handlers.append(RateLimitErrorRetryHandler(max_retry_count=2))

    def check_token(self) -> None:
        _call(self.client.auth_test)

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


def _call(method: Callable[..., Any], **arguments: Any) -> Any:
    try:
        return method(**arguments)
    except SlackApiError as error:
        raise ChatDown(str(error.response.get("error") or "an error")[:100]) from None
    except (OSError, HTTPException) as error:
        raise ChatDown(f"no answer ({type(error).__name__})") from None
