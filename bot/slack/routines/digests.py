"""Posts each digest when it is due, once."""

import logging
import threading
from datetime import datetime, timedelta

from bot.errors import BadInput, ChatDown
from bot.schedule import Schedule
from bot.slack import metrics
from bot.slack.messages.digest import digest_message
from bot.slack.routines.survey import Scope, survey
from bot.slack.services import Services
from bot.store.routines import DigestRun, Subscription

log = logging.getLogger(__name__)
LEASE = timedelta(minutes=5)  # also the wait before another try
LATE = timedelta(minutes=15)
# Many clusters share a schedule, and each scan holds a whole cluster in memory.
_turns = threading.Semaphore(3)


def digests_of(services: Services, cluster: str) -> list[Subscription]:
    settings = services.settings
    configured = [
        Subscription(
            cluster=cluster, channel=e.channel, cron=e.cron, timezone=e.timezone, namespace=e.namespace, labels=e.labels
        )
        for e in settings.digests
        if e.channel and any(each.name == cluster for each in settings.clusters_for_digest(e.cluster, e.channel))
    ]
    subscribed = services.store.routines.subscriptions.all(cluster).values()
    return list({each.id: each for each in (*subscribed, *configured)}.values())


def scope_of(digest: Subscription) -> Scope:
    return Scope(digest.cluster, digest.namespace, digest.labels)


def tend(services: Services, cluster: str) -> None:
    routines = services.store.routines
    for digest in digests_of(services, cluster):
        now, last, job = services.clock(), routines.last_run(digest), f"digest:{digest.id}"
        if last is None:
            routines.swap_run(digest, None, DigestRun(through=now))
            continue
        due = Schedule(digest.cron, digest.timezone).next_after(last.through)
        if due <= now and _turns.acquire(blocking=False):
            try:
                if routines.take(cluster, job, now, now + LEASE):
                    _post(services, digest, last, now, due if now - due > LATE else None)
                    routines.postpone(cluster, job, now)
            except (ChatDown, BadInput) as error:
                metrics.DIGESTS.labels(cluster, "failed").inc()
                log.warning("the digest of %s for %s wasn't posted: %s", scope_of(digest), digest.channel, error)
            finally:
                _turns.release()


def _post(services: Services, digest: Subscription, last: DigestRun, now: datetime, missed: datetime | None) -> None:
    """The run is recorded before the post, so it is never posted twice, and taken back if Slack clearly refused."""
    routines, audience = services.store.routines, services.audience(digest.channel)
    if audience.failure:
        raise audience.failure
    found = survey(services, scope_of(digest), audience, last.listed, tell=services.bursts.wait_out)
    run, message = (
        DigestRun(through=now, listed=found.digest.remembered),
        digest_message(found, scope_of(digest), now, missed),
    )
    if not routines.swap_run(digest, last, run):
        return
    try:
        if not found.is_silent:
            services.chat.post(digest.channel, message)
        metrics.DIGESTS.labels(digest.cluster, "silent" if found.is_silent else "posted").inc()
    except ChatDown as error:
        if not error.may_have_arrived:
            routines.swap_run(digest, run, last)
        raise
