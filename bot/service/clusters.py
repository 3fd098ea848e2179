"""Opening each cluster as the service starts."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait

from bot.errors import BadInput, Unreachable
from bot.sources.connection import Cluster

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
