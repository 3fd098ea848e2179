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

    @app.event("message")
    def overhear(ack: Ack, body: Payload) -> None:
        """Anything but another app's new message in an alert channel is dropped unread."""
        ack()
        event, services = body["event"], handlers.services
        is_an_apps = event.get("bot_id") and event.get("subtype") in (None, "bot_message")
        is_new = event.get("thread_ts") in (None, event.get("ts")) and event.get("user") != services.chat.user_id
        if event.get("channel") in services.settings.alerts.channels and is_an_apps and is_new:
            handlers.jobs.accept(Request.of(body).as_job(RECEIVE))

    @app.options(re.compile("^pick:"))
    def suggest(ack: Ack, body: Payload) -> None:
        ack({"options": handlers.options(Origin.of(body), body)})
