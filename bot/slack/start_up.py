"""What `scalewhy serve` checks before it takes requests."""

import fnmatch
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from bot.errors import BadInput, ChatDown, StoreDown, Unreachable
from bot.settings import Settings
from bot.slack.chat import Chat
from bot.slack.scopes import SCOPES
from bot.sources.connection import Cluster
from bot.store.store import Store
from playbooks.model.fix import FIX_KINDS
from playbooks.model.secrets import redact

log = logging.getLogger(__name__)
OPENING_SECONDS = 10


def check_clusters(clusters: dict[str, Cluster]) -> None:
    """A wrong context stops the start. Credentials that may yet appear are tried again at each question."""
    pool, addresses = ThreadPoolExecutor(len(clusters), "opening"), {}
    opening = [pool.submit(lambda cluster: cluster.api.address, each) for each in clusters.values()]
    pool.shutdown(wait=False)
    wait(opening, OPENING_SECONDS)
    for index, name in enumerate(clusters):
        try:
            addresses[name] = opening[index].result(0)
        except TimeoutError:
            log.warning("cluster %s: its credentials are slow in coming", name)
        except Unreachable as error:
            log.warning("cluster %s: %s", name, error)
        except BadInput as error:
            raise BadInput(f"clusters[{index}].context: {error}") from None
    for index, (name, cluster) in enumerate(clusters.items()):
        twins = [other for other in addresses if other != name and addresses[other] == addresses.get(name)]
        # Its approvers could otherwise write to the twin.
        if twins and not cluster.settings.ways_in:
            raise BadInput(f"clusters[{index}].context: not set, which makes {name} the same cluster as {twins[0]}")
    log.info("clusters: %s", addresses)


def check_slack(variable: str, chat: Chat, check: Callable[[], None]) -> None:
    try:
        check()
    except ChatDown as error:
        if not error.is_about_the_token:
            raise Unreachable(f"Can't reach Slack at {redact(chat.client.base_url)}: {error.code}.") from None
        raise BadInput(f"{variable}: Slack refuses it ({error.code}).") from None


def warn_of_limits(settings: Settings, store: Store, chat: Chat) -> None:
    for scope in sorted(SCOPES.keys() - chat.scopes) if chat.scopes else ():
        log.warning("the Slack app lacks the scope %s, which is needed for %s", scope, SCOPES[scope])
    try:
        store.ping()
    except StoreDown as error:
        log.warning("%s Until it is back, fixes have no buttons.", error)
    if settings.approvals.is_read_only:
        log.warning("approvals names no approvers, so the bot is read-only")
    for index, rule in enumerate(settings.approvals.rules):
        known = {"clusters": [each.name for each in settings.clusters], "kinds": list(FIX_KINDS)}
        for key, names in known.items():
            for pattern in (each for each in getattr(rule, key) if not fnmatch.filter(names, each)):
                log.warning("approvals.rules[%d].%s: %s matches nothing", index, key, pattern)
    for index in (index for index, digest in enumerate(settings.digests) if digest.channel is None):
        log.warning("digests[%d] names no channel, and is never sent", index)
