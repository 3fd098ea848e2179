"""Calls to Slack, each with a timeout, and each failure as ChatDown."""

from collections.abc import Callable, Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import URLError

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from bot.errors import ChatDown
from bot.slack.messages.blocks import Message
from bot.slack.origin import Origin

TIMEOUT_SECONDS = 10
NOT_A_MEMBER = ("not_in_channel", "channel_not_found", "is_archived")
NO_LONGER_THERE = ("message_not_found", "cant_update_message", "edit_window_closed")
_IN_DOUBT = ("internal_error", "fatal_error", "request_timeout", "an error")
_TEXT_KEYS = ("text", "pretext", "title", "fallback", "value", "footer")


class Chat:
    def __init__(self, token: str, api_url: str) -> None:
        self.client = WebClient(token, base_url=api_url.removesuffix("/") + "/", timeout=TIMEOUT_SECONDS)
        # Not the default one, which would post again after a connection was dropped.
        self.client.retry_handlers = [RateLimitErrorRetryHandler(max_retry_count=2)]
        self._team = self._enterprise = None
        self.user_id, self.workspace, self.scopes = "", "", set[str]()

    def check_token(self) -> None:
        home = _call(self.client.auth_test)
        self._team, self._enterprise = home.get("team_id"), home.get("enterprise_id")
        self.user_id, self.workspace = home["user_id"], home.get("team") or home.get("team_id")
        granted = next((value for name, value in home.headers.items() if name.lower() == "x-oauth-scopes"), "")
        self.scopes = set(granted.replace(",", " ").split())

    def check_app_token(self, app_token: str) -> None:
        _call(self.client.apps_connections_open, app_token=app_token)

    def post(self, channel: str, message: Message, thread_ts: str | None = None) -> str:
        content = {"text": message.text, "blocks": message.blocks, "unfurl_links": False, "unfurl_media": False}
        return str(_call(self.client.chat_postMessage, channel=channel, thread_ts=thread_ts, **content)["ts"])

    def update(self, channel: str, ts: str, message: Message) -> None:
        _call(self.client.chat_update, channel=channel, ts=ts, text=message.text, blocks=message.blocks)

    def whisper(self, origin: Origin, message: Message) -> None:
        """To the one who asked or clicked, leaving the clicked message in place."""
        content = {"text": message.text, "blocks": message.blocks}
        if origin.is_in_thread or not origin.response_url:
            try:
                where = {"channel": origin.channel, "thread_ts": origin.thread_ts if origin.is_in_thread else None}
                _call(self.client.chat_postEphemeral, user=origin.user, **where, **content)
                return
            except ChatDown:
                if not origin.response_url:
                    raise
        send = WebhookClient(origin.response_url, timeout=TIMEOUT_SECONDS).send
        reply = _call(send, response_type="ephemeral", replace_original=False, **content)
        if reply.status_code != 200:
            raise ChatDown(f"HTTP {reply.status_code}")

    def upload(self, channel: str, thread_ts: str, name: str, data: bytes, title: str) -> None:
        _call(self.client.files_upload_v2, channel=channel, thread_ts=thread_ts, filename=name, file=data, title=title)

    def first_text_of(self, channel: str, thread_ts: str) -> str:
        """Alerts keep their words in attachments, fields and blocks."""
        first = _call(self.client.conversations_replies, channel=channel, ts=thread_ts, limit=1)["messages"][:1]
        return "\n".join(_texts(first))

    def timezone_of(self, user: str) -> str:
        return str(_call(self.client.users_info, user=user)["user"].get("tz"))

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

    def is_in(self, channel: str) -> bool:
        return _call(self.client.conversations_info, channel=channel)["channel"].get("is_member") is not False

    def is_shared_outside(self, channel: str) -> bool:
        found = _call(self.client.conversations_info, channel=channel)["channel"]
        return bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared"))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, list):
        yield from (text for each in value for text in _texts(each))
    elif isinstance(value, dict) and value.get("type") != "button":
        if isinstance(value.get("title"), str) and "value" in value:
            yield f"{value['title']}: {value['value']}"
        yield from (each for key, each in value.items() if key in _TEXT_KEYS and isinstance(each, str))
        yield from _texts(list(value.values()))


def _call(method: Callable[..., Any], **arguments: Any) -> Any:
    try:
        return method(**arguments)
    except SlackApiError as error:
        code = str(error.response.get("error") or "an error")[:100]
        is_in_doubt = code in _IN_DOUBT or getattr(error.response, "status_code", 500) in (500, 502, 504)
        raise ChatDown(code, may_have_arrived=is_in_doubt) from None
    except (OSError, HTTPException, SlackRequestError) as error:
        # urllib wraps the failures of connecting and sending, and not those of waiting for the reply.
        raise ChatDown(
            f"no answer ({type(error).__name__})", may_have_arrived=not isinstance(error, URLError)
        ) from None
