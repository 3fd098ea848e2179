"""What is kept of Slack's payload while a request waits in a queue."""

import secrets
from dataclasses import replace

import msgspec
from msgspec import Struct, field

from bot.commands.alerts import LONGEST_ALERT
from bot.service.jobs import Job
from bot.slack.chat import texts_in
from bot.slack.origin import Origin, Payload


class Request(Struct, frozen=True, kw_only=True):
    what: str  # command, mention, alert, canned, fix, undo, again, approve or reject
    origin: Origin
    text: str = ""  # what was typed, or a button's value
    ts: str = ""  # of the mention, or of the message whose button was pressed
    edited_ts: str = ""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    colours: tuple[str, ...] = ()  # of an alert's attachments
    pin: str = ""  # the target that a button stands for, which replaces any in the text

    @classmethod
    def of(cls, body: Payload) -> "Request":
        origin = Origin.of(body)
        if (event := body.get("event")) and event["type"] == "message":
            colours = tuple(str(each.get("color", "")) for each in event.get("attachments") or ())
            text = "\n".join(texts_in([event]))[:LONGEST_ALERT]
            return cls(what="alert", origin=replace(origin, user=""), text=text, ts=event["ts"], colours=colours)
        if event:
            edited_ts = (event.get("edited") or {}).get("ts", "")
            return cls(what="mention", origin=origin, text=event.get("text") or "", ts=event["ts"], edited_ts=edited_ts)
        if "command" in body:
            return cls(what="command", origin=origin, text=body.get("text") or "")
        action = body["actions"][0]
        what = action["action_id"].partition(":")[0]
        value = action["value"] if "value" in action else action["selected_option"]["value"]
        ts = (body.get("message") or {}).get("ts", "")
        return cls(what="canned" if what in ("ask", "pick") else what, origin=origin, text=value, ts=ts)

    @classmethod
    def in_job(cls, job: Job) -> "Request":
        return msgspec.convert(job.request, cls)

    def as_job(self, kind: str, cluster: str = "") -> Job:
        """Its id is the same each time, so a request that is routed twice is still answered once."""
        return Job(id=f"{self.id}:{cluster}.{kind}", kind=kind, cluster=cluster, request=msgspec.to_builtins(self))
