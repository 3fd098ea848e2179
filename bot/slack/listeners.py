"""Bolt's listeners only acknowledge and queue: Slack allows three seconds, and Bolt's pool is small."""

import re
from collections.abc import Callable

from slack_bolt import Ack, App

from bot.slack.handlers import Handlers
from bot.slack.origin import Origin, Payload


def register(app: App, handlers: Handlers) -> None:
    def queueing(kind: str, handle: Callable[[Origin, Payload], None]) -> Callable[[Ack, Payload], None]:
        def listen(ack: Ack, body: Payload) -> None:
            ack()
            handlers.services.bursts.note_arrival()
            # The id of a plan or an answer starts with its cluster.
            named = "" if kind == "receive" else body["actions"][0]["value"].partition(":")[0]
            origin, cluster = Origin.of(body), named if named in handlers.services.clusters else ""
            handlers.lanes.submit(kind, cluster, origin, lambda: handle(origin, body))

        return listen

    app.command(re.compile("/.+"))(queueing("receive", handlers.command))
    app.event("app_mention")(queueing("receive", handlers.mention))
    app.action(re.compile("^(ask|pick):"))(queueing("receive", handlers.canned))
    app.action(re.compile("^fix:"))(queueing("propose", handlers.approving.propose))
    app.action(re.compile("^(undo|again)$"))(queueing("propose", handlers.approving.follow_up))
    app.action(re.compile("^(approve|reject)$"))(queueing("decide", handlers.approving.decide))

    @app.options(re.compile("^pick:"))
    def suggest(ack: Ack, body: Payload) -> None:
        ack({"options": handlers.options(Origin.of(body), body)})
