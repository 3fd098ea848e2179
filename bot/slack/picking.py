"""Finding a target without its exact name: the type-ahead picker, and the alert above a mention."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from bot.commands.alerts import Alert
from bot.commands.catalog import Catalog, catalog_of
from bot.errors import BadInput, ChatDown, Problem, Unreachable, Unresolved
from bot.service.audience import Audience, scope_of
from bot.slack.messages import pickers
from bot.slack.messages.blocks import Block
from bot.slack.origin import Origin
from bot.slack.services import Services
from bot.sources.connection import Cluster
from playbooks.model.kinds import Ref

FRESH_SECONDS = 60
MOST_WAITING = 2
OPTIONS_SECONDS = 2  # Slack waits for three


class Catalogs:
    """Each keystroke asks for options, so a cluster's names are read once a minute at most."""

    def __init__(self, clusters: Mapping[str, Cluster]) -> None:
        self._clusters, self._lock = clusters, threading.Lock()
        self._pool = ThreadPoolExecutor(len(clusters), "catalog")
        self._waiting = threading.Semaphore(MOST_WAITING)
        self._reads: dict[str, tuple[float, Future[Catalog]]] = {}

    def of(self, cluster: str) -> Future[Catalog]:
        with self._lock:
            started, read = self._reads.get(cluster, (0, None))
            if read is None or (read.done() and time.monotonic() - started > FRESH_SECONDS):
                read = self._pool.submit(lambda: catalog_of(self._clusters[cluster].world_for_question()))
                self._reads[cluster] = time.monotonic(), read
            return read

    def soon(self, cluster: str) -> Catalog:
        """Raises TimeoutError. Only a few callers wait, since they hold the threads that acknowledge requests."""
        read = self.of(cluster)
        if not self._waiting.acquire(blocking=False):
            return read.result(0)
        try:
            return read.result(OPTIONS_SECONDS)
        finally:
            self._waiting.release()


def options(services: Services, catalogs: Catalogs, origin: Origin, cluster: str, typed: str) -> list[Block]:
    """The options are the acknowledgement, so Slack isn't asked who is in the channel.

    That was checked when the picker was shown, to its asker alone, and is checked again on a choice.
    """
    try:
        audience = scope_of(origin.channel, services.settings.reading)
        catalog = catalogs.soon(services.settings.cluster(cluster).name)
    except TimeoutError:
        return pickers.options([], "Still reading the names. Type on.")
    except Problem as problem:
        return pickers.options([], str(problem))
    allowed = [ref for ref in catalog.matching(typed) if audience.allows(ref.namespace)]
    return pickers.options(allowed, f"Couldn't read {catalog.gaps[0].source}" if catalog.gaps else "")


def alert_above(services: Services, origin: Origin) -> Alert:
    try:
        return Alert(services.chat.first_text_of(origin.channel, origin.thread_ts))
    except ChatDown as error:
        why = "the app needs channels:history and groups:history" if error.code == "missing_scope" else error
        raise BadInput(f"Can't read the message above ({why}). Name a target, as in @scalewhy checkout.") from None


def subject_of(alert: Alert, catalog: Catalog, cluster: str, audience: Audience) -> Ref:
    found = [ref for ref in alert.subjects(catalog, cluster) if audience.allows(ref.namespace)]
    if len(found) > 1:
        raise Unresolved("The message above names several things. Pick one.", found)
    if not found and catalog.gaps:
        raise Unreachable(f"Can't tell what the message above is about: {catalog.gaps[0].reason}.")
    if not found:
        raise BadInput(
            f"The message above names nothing of cluster {cluster}. Name a target, as in @scalewhy checkout."
        )
    return found[0]
