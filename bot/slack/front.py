"""The front: it verifies, acknowledges and queues what Slack sends, and keeps a worker running beside it."""

import logging
import time
from collections.abc import Sequence
from functools import partial

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler

from bot.environment import Environment
from bot.service.clusters import check_clusters
from bot.service.health import Health
from bot.service.logs import start_logging
from bot.service.supervisor import Supervisor, stop_signals
from bot.service.web import serve_http
from bot.slack import worker
from bot.slack.handlers import Handlers
from bot.slack.listeners import register
from bot.slack.start_up import check_slack, warn_of_limits
from bot.slack.wiring import Setup, metrics_of, wire

log = logging.getLogger(__name__)
HAND_OVER_SECONDS, STOP_SECONDS = 5, 52
RECEIVE_BYTES = 65_536  # a burst is read in few calls
DEFAULT_LISTEN = "127.0.0.1:3000"


def run(setup: Setup, own_clusters: Sequence[str]) -> None:
    environment = setup.environment
    supervisor = Supervisor(partial(worker.run_beside_front, setup, own_clusters)) if own_clusters else None
    handlers = wire(setup)
    services, chat = handlers.services, handlers.services.chat
    app_token = environment.slack_app_token.get_secret_value() if environment.slack_app_token else None
    if app_token:
        check_slack("SLACK_APP_TOKEN", chat, partial(chat.check_app_token, app_token))
    start_logging(environment.scalewhy_log_format)  # only now, so that a refused start is one line
    check_clusters(dict(services.clusters))
    if supervisor:
        supervisor.start()

    signals = stop_signals()
    socket, health = _listen(handlers, environment, app_token)
    warn_of_limits(setup.settings, services.store, chat)
    log.info("serving over %s", "Socket Mode" if socket else "HTTP")
    while not signals:
        if supervisor:
            supervisor.tend()
        time.sleep(0.2)

    stopped_at = time.monotonic()
    health.stop()
    log.info("stopping")
    if socket:
        socket.client.close()
    handlers.jobs.finish((), stopped_at + HAND_OVER_SECONDS)
    if supervisor:
        supervisor.stop(stopped_at + STOP_SECONDS)
    handlers.jobs.finish((), stopped_at + worker.DRAIN_SECONDS)


def _listen(
    handlers: Handlers, environment: Environment, app_token: str | None
) -> tuple[SocketModeHandler | None, Health]:
    services, secret = handlers.services, environment.slack_signing_secret
    app = App(
        client=services.chat.client,
        signing_secret=secret.get_secret_value() if secret else None,
        request_verification_enabled=app_token is None,
        process_before_response=True,  # listeners only queue, so they need no thread of their own
    )
    register(app, handlers)
    socket = SocketModeHandler(app, app_token, receive_buffer_size=RECEIVE_BYTES) if app_token else None
    health = Health(services.store.ping, services.chat.check_token, socket.client.is_connected if socket else None)
    if address := environment.scalewhy_listen or (None if socket else DEFAULT_LISTEN):
        events = None if socket else SlackRequestHandler(app)
        serve_http(address, events, health.is_ready, metrics_of(handlers, health, services.clusters))
    if socket:
        socket.client.connect()
    return socket, health
