"""`scalewhy serve`: checks the set-up, wires the parts together, and runs until it is signalled."""

import logging
import os
import signal
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler

from bot.changes.desk import Desk
from bot.changes.worker import Workers
from bot.environment import Environment
from bot.service import sampler
from bot.service.clusters import check_clusters
from bot.service.health import Health
from bot.service.lanes import Lanes
from bot.service.logs import start_logging
from bot.service.routines import Routines
from bot.service.tidying import Tidying
from bot.service.web import serve_http
from bot.settings import Settings
from bot.slack.approving import Approving
from bot.slack.chat import Chat
from bot.slack.handlers import Handlers
from bot.slack.listeners import register
from bot.slack.picking import Catalogs
from bot.slack.routines import digests, watches
from bot.slack.services import Services
from bot.slack.start_up import check_slack, warn_of_limits
from bot.sources.connection import Cluster
from bot.store.store import Store

log = logging.getLogger(__name__)
DRAIN_SECONDS, STOP_SECONDS = 20, 45
RECEIVE_BYTES = 16_384  # during a burst, each read of the socket waits for its turn among busy threads
DEFAULT_LISTEN = "127.0.0.1:3000"


def _now() -> datetime:
    return datetime.now(UTC)


def run(settings: Settings, environment: Environment, clock: Callable[[], datetime] = _now) -> None:
    clusters = {each.name: Cluster(each) for each in settings.clusters}
    store = Store(*environment.redis)
    chat = Chat(environment.slack_bot_token.get_secret_value(), environment.scalewhy_slack_api_url)
    app_token = environment.slack_app_token.get_secret_value() if environment.slack_app_token else None
    check_slack("SLACK_BOT_TOKEN", chat, chat.check_token)
    if app_token:
        check_slack("SLACK_APP_TOKEN", chat, partial(chat.check_app_token, app_token))
    start_logging(environment.scalewhy_log_format)  # only now, so that a refused start is one line
    check_clusters(clusters)

    services = Services(settings, clusters, store, clock, chat)
    approving = Approving(services, Desk(settings.approvals, store, clusters, chat, clock))
    lanes = Lanes(services.tell, names_clusters=len(clusters) > 1)
    tending = {"digests": digests.tend, "watches": watches.tend, "samples": sampler.tend}
    routines = Routines({name: partial(tend, services) for name, tend in tending.items()}, clusters)
    workers = Workers(approving.lifecycle())
    secret = environment.slack_signing_secret.get_secret_value() if environment.slack_signing_secret else None
    os.environ.pop("SLACK_CLIENT_ID", None)  # with it, Bolt would expect an OAuth installation
    os.environ.pop("SLACK_BOT_TOKEN", None)  # the client has it, and credential plugins needn't
    app = App(
        client=chat.client,
        signing_secret=secret,
        request_verification_enabled=app_token is None,
        process_before_response=True,  # listeners only queue, and each hand-over between threads is slow in a scan
    )
    register(app, Handlers(services, approving, Catalogs(clusters), lanes))

    # Not an Event: a signal handler that takes a lock can deadlock with the code that it interrupts.
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: received.append(caught))
    socket = SocketModeHandler(app, app_token, receive_buffer_size=RECEIVE_BYTES) if app_token else None
    health = Health(store.ping, chat.check_token, socket.client.is_connected if socket else None)
    if socket is None:
        serve_http(environment.scalewhy_listen or DEFAULT_LISTEN, SlackRequestHandler(app), health.is_ready)
    else:
        if environment.scalewhy_listen:
            serve_http(environment.scalewhy_listen, None, health.is_ready)
        socket.client.connect()
    workers.start()
    routines.start()
    warn_of_limits(settings, store, chat)
    log.info("serving over %s", "Socket Mode" if socket else "HTTP")

    memory = Tidying()
    while not received:
        time.sleep(0.2)
        if lanes.is_idle:
            memory.tidy()
    health.is_stopping, deadline = True, time.monotonic() + STOP_SECONDS
    workers.stop()
    routines.stop()
    log.info("stopping")
    if socket:
        socket.client.close()
    lanes.drain(DRAIN_SECONDS)
    workers.wait(deadline)
    routines.wait()
