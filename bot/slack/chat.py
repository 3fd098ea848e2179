"""Calls to Slack, each with a timeout, and each failure as ChatDown."""

import logging
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.socket_mode.builtin.connection import Connection

from bot.errors import ChatDown
from bot.slack import failures
from bot.slack.messages.blocks import Message
from bot.slack.origin import Origin
from bot.slack.rate_limits import RATE_LIMITED, RateLimits

TIMEOUT_SECONDS = 10
NOT_A_MEMBER = ("not_in_channel", "channel_not_found", "is_archived")
NO_LONGER_THERE = ("message_not_found", "cant_update_message", "edit_window_closed")
MOST_TRIES = 3  # of a call that is rate limited
_TEXT_KEYS = ("text", "pretext", "title", "fallback", "value", "footer")


class Chat:
    def __init__(self, token: str, api_url: str) -> None:
        self.client = WebClient(token, base_url=api_url.removesuffix("/") + "/", timeout=TIMEOUT_SECONDS)
        self.client.retry_handlers = []  # the default one would post again after a connection was dropped
        self._limits = RateLimits()
        self._team = self._enterprise = None
        self.user_id, self.workspace, self.scopes = "", "", set[str]()

    def check_token(self) -> None:
        home = self._call(self.client.auth_test)
        self._team, self._enterprise = home.get("team_id"), home.get("enterprise_id")
        self.user_id, self.workspace = home["user_id"], home.get("team") or home.get("team_id")
        granted = next((value for name, value in home.headers.items() if name.lower() == "x-oauth-scopes"), "")
        self.scopes = set(granted.replace(",", " ").split())

    def check_app_token(self, app_token: str) -> None:
        self._call(self.client.apps_connections_open, app_token=app_token)

    def check_socket(self, app_token: str) -> None:
        """Opens one and closes it at once, since Slack may hand a request to any open socket."""
        url, errors = self._call(self.client.apps_connections_open, app_token=app_token)["url"], list[Exception]()
        quiet = logging.Logger("socket check", logging.CRITICAL)  # its lines would quote the URL, which is a ticket
        socket = Connection(url, quiet, proxy=self.client.proxy, on_error_listener=errors.append)
        socket.connect()
        is_open = socket.is_active()
        socket.close()
        if not is_open:
            raise failures.of_connection(errors[0] if errors else OSError("the WebSocket handshake was refused"))

    def post(self, channel: str, message: Message, thread_ts: str | None = None) -> str:
        content = {"text": message.text, "blocks": message.blocks, "unfurl_links": False, "unfurl_media": False}
        return str(self._call(self.client.chat_postMessage, channel=channel, thread_ts=thread_ts, **content)["ts"])

    def update(self, channel: str, ts: str, message: Message) -> None:
        self._call(self.client.chat_update, channel=channel, ts=ts, text=message.text, blocks=message.blocks)

    def whisper(self, origin: Origin, message: Message) -> None:
        """To the one who asked or clicked, leaving the clicked message in place."""
        content = {"text": message.text, "blocks": message.blocks}
        if origin.is_in_thread or not origin.response_url:
            try:
                where = {"channel": origin.channel, "thread_ts": origin.thread_ts if origin.is_in_thread else None}
                self._call(self.client.chat_postEphemeral, user=origin.user, **where, **content)
                return
            except ChatDown:
                if not origin.response_url:
                    raise
        send = WebhookClient(origin.response_url, timeout=TIMEOUT_SECONDS).send
        reply = self._call(send, response_type="ephemeral", replace_original=False, **content)
        if reply.status_code != 200:
            raise ChatDown(f"HTTP {reply.status_code}")

    def upload(self, channel: str, thread_ts: str, name: str, data: bytes, title: str) -> None:
        self._call(
            self.client.files_upload_v2, channel=channel, thread_ts=thread_ts, filename=name, file=data, title=title
        )

    def first_text_of(self, channel: str, thread_ts: str) -> str:
        """Alerts keep their words in attachments, fields and blocks."""
        first = self._call(self.client.conversations_replies, channel=channel, ts=thread_ts, limit=1)["messages"][:1]
        return "\n".join(texts_in(first))

    def timezone_of(self, user: str) -> str:
        return str(self._call(self.client.users_info, user=user)["user"].get("tz"))

    def members_of(self, group: str) -> list[str]:
        return list(self._call(self.client.usergroups_users_list, usergroup=group)["users"])

    def standing_of(self, user: str) -> str:
        found = self._call(self.client.users_info, user=user)["user"]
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

    def check_channel(self, channel: str) -> None:
        """Raises what a post there would."""
        found = self._call(self.client.conversations_info, channel=channel)["channel"]
        if found.get("is_archived"):
            raise ChatDown("is_archived")
        if found.get("is_member") is False:
            raise ChatDown("not_in_channel")

    def is_shared_outside(self, channel: str) -> bool:
        found = self._call(self.client.conversations_info, channel=channel)["channel"]
        return bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared"))

    def _call(self, method: Callable[..., Any], **arguments: Any) -> Any:
        """It may wait for a rate limit, so nothing that precedes an acknowledgement may come here."""
        # Posting is limited for each channel, and every other method for the whole app.
        limit = arguments["channel"] if method == self.client.chat_postMessage else method.__name__
        for _ in range(MOST_TRIES):
            self._limits.wait_for(limit)
            try:
                return method(**arguments)
            except SlackApiError as error:
                if failures.status_of(error) != HTTPStatus.TOO_MANY_REQUESTS:
                    raise failures.of_reply(error) from None
                self._limits.note(limit, failures.retry_after(error))
            except (OSError, HTTPException, SlackRequestError) as error:
                raise failures.of_connection(error) from None
        raise ChatDown(RATE_LIMITED, is_passing=True)


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, list):
        yield from (text for each in value for text in texts_in(each))
    elif isinstance(value, dict) and value.get("type") != "button":
        if isinstance(value.get("title"), str) and "value" in value:
            yield f"{value['title']}: {value['value']}"
        yield from (each for key, each in value.items() if key in _TEXT_KEYS and isinstance(each, str))
        yield from texts_in(list(value.values()))
