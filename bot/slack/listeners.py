"""Bolt's listeners only acknowledge and queue: Slack allows three seconds, and Bolt's pool is small."""

import re
from collections.abc import Callable

from slack_bolt import Ack, App

from bot.service.jobs import RECEIVE
from bot.slack.handlers import Handlers
from bot.slack.origin import Origin, Payload
from bot.slack.requests import Request


def register(app: App, handlers: Handlers) -> None:
    def queueing(kind: str) -> Callable[[Ack, Payload], None]:
        def listen(ack: Ack, body: Payload) -> None:
            ack()
            if body.get("event", {}).get("bot_id"):
                return
            request = Request.of(body)
            named = "" if kind == RECEIVE else request.text.partition(":")[0]  # an id starts with its cluster
            is_known = named in handlers.services.clusters
            handlers.jobs.accept(request.as_job(kind, named) if is_known else request.as_job(RECEIVE))

        return listen

    app.command(re.compile("/.+"))(queueing(RECEIVE))
    app.event("app_mention")(queueing(RECEIVE))
    app.action(re.compile("^(ask|pick):"))(queueing(RECEIVE))
    app.action(re.compile("^(fix:|undo$|again$)"))(queueing("propose"))
    app.action(re.compile("^(approve|reject)$"))(queueing("decide"))

    @app.options(re.compile("^pick:"))
    def suggest(ack: Ack, body: Payload) -> None:
        ack({"options": handlers.options(Origin.of(body), body)})
