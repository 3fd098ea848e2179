"""Who said or clicked something, and where."""

from dataclasses import dataclass
from typing import Any

Payload = dict[str, Any]


@dataclass(frozen=True)
class Origin:
    user: str
    channel: str
    thread_ts: str = ""  # where a public reply goes
    response_url: str = ""  # a mention has none
    command: str = ""  # the slash command's name, which only a typed command brings
    is_in_thread: bool = False  # rather than starting one

    @classmethod
    def of(cls, body: Payload) -> "Origin":
        if event := body.get("event"):
            thread_ts = event.get("thread_ts")
            return cls(event.get("user", ""), event["channel"], thread_ts or event["ts"], is_in_thread=bool(thread_ts))
        if "command" in body:
            return cls(body["user_id"], body["channel_id"], "", body["response_url"], body["command"])
        # A click on an ephemeral message comes without the message, which can't start a thread.
        message = body.get("message") or {}
        thread_ts = message.get("thread_ts") or body.get("container", {}).get("thread_ts")
        user, channel, url = body["user"]["id"], body["channel"]["id"], body.get("response_url", "")
        return cls(user, channel, thread_ts or message.get("ts", ""), url, is_in_thread=bool(thread_ts))
