"""The parts that the front and a worker both have."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import CollectorRegistry

from bot.changes.desk import Desk
from bot.environment import Environment
from bot.service.health import Health
from bot.service.jobs import Jobs
from bot.service.metrics import Measured, registry
from bot.settings import Settings
from bot.slack.approving import Approving
from bot.slack.chat import Chat
from bot.slack.handlers import Handlers
from bot.slack.picking import Catalogs
from bot.slack.services import Services
from bot.slack.start_up import check_slack
from bot.sources.connection import Cluster
from bot.store.queues import Queues
from bot.store.store import Store


@dataclass(frozen=True)
class Setup:
    """All that a process needs to build them."""

    settings: Settings
    environment: Environment
    clock: Callable[[], datetime]


def wire(setup: Setup) -> Handlers:
    settings, environment = setup.settings, setup.environment
    store = Store(*environment.redis)
    clusters = {each.name: Cluster(each, store.pasts, settings.repositories) for each in settings.clusters}
    chat = Chat(environment.slack_bot_token.get_secret_value(), environment.scalewhy_slack_api_url)
    check_slack("SLACK_BOT_TOKEN", chat, chat.check_token)
    services, jobs = Services(settings, clusters, store, setup.clock, chat), Jobs(Queues(store.link))
    approving = Approving(services, Desk(settings.approvals, store, clusters, chat, setup.clock))
    handlers = jobs.handler = Handlers(services, approving, Catalogs(clusters), jobs)
    return handlers


def metrics_of(handlers: Handlers, health: Health, clusters: Collection[str]) -> CollectorRegistry:
    def open_requests() -> dict[tuple[str, ...], float]:
        return dict(handlers.jobs.open(clusters).items())

    gauge = Measured("scalewhy_open_requests", "Requests that wait or run.", open_requests, ["cluster", "kind"])
    return registry(gauge, *health.gauges)
