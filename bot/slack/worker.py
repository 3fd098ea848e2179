"""A worker: it mirrors its clusters, and answers their requests, applies their plans and runs their routines."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from bot.changes.worker import Workers
from bot.service import recorder, sampler
from bot.service.clusters import check_clusters
from bot.service.health import Health
from bot.service.logs import start_logging
from bot.service.routines import Routines
from bot.service.supervisor import stop_signals
from bot.service.web import serve_http
from bot.slack import unasked
from bot.slack.handlers import Handlers
from bot.slack.routines import digests, proofs, watches
from bot.slack.wiring import Setup, metrics_of, wire

log = logging.getLogger(__name__)

DRAIN_SECONDS, STOP_SECONDS = 20, 45


def run_beside_front(setup: Setup, clusters: Sequence[str], on_ready: Callable[[], None]) -> None:
    start_logging(setup.environment.scalewhy_log_format)
    _work(wire(setup), clusters, on_ready, lambda: None)


def run_alone(setup: Setup, clusters: Sequence[str]) -> None:
    handlers = wire(setup)
    services, listen = handlers.services, setup.environment.scalewhy_listen
    start_logging(setup.environment.scalewhy_log_format)
    check_clusters(dict(services.clusters))
    health = Health(services.store.ping, services.chat.check_token, None)

    def listen_for_probes() -> None:
        if listen:
            serve_http(listen, None, health.is_ready, metrics_of(handlers, health, clusters))

    _work(handlers, clusters, listen_for_probes, health.stop)


def _work(
    handlers: Handlers, clusters: Sequence[str], on_ready: Callable[[], None], on_stop: Callable[[], None]
) -> None:
    services, signals = handlers.services, stop_signals()
    tending = {
        "digests": digests.tend,
        "watches": watches.tend,
        "samples": sampler.tend,
        "record": recorder.tend,
        "proofs": proofs.tend,
        "storms": unasked.tend_storms,
    }
    routines = Routines({name: partial(tend, services) for name, tend in tending.items()}, clusters)
    plans = Workers(handlers.approving.lifecycle(), clusters)
    for name in clusters:
        services.clusters[name].start_mirror()
    stop_serving = handlers.jobs.serve(clusters)
    plans.start()
    routines.start()
    on_ready()
    log.info("working for %s", ", ".join(clusters))
    while not signals:
        time.sleep(0.2)
    on_stop()
    stopped_at = time.monotonic()
    plans.stop()
    routines.stop()
    handlers.jobs.finish(clusters, stopped_at + DRAIN_SECONDS)
    stop_serving(1)
    plans.wait(stopped_at + STOP_SECONDS)
    routines.wait()
