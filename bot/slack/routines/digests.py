"""Posts each digest when it is due, once."""

import logging
import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from bot.errors import BadInput, ChatDown
from bot.schedule import Schedule
from bot.service import metrics
from bot.service.audience import Audience
from bot.service.survey import Scope, survey
from bot.slack.messages.blocks import escape, local_date
from bot.slack.messages.digest import digest_message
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
                    _post(services, digest, last, now, due)
                    routines.postpone(cluster, job, now)
            except (ChatDown, BadInput) as error:
                metrics.DIGESTS.labels(cluster, "failed").inc()
                log.warning("the digest of %s for %s wasn't posted: %s", scope_of(digest), digest.channel, error)
            finally:
                _turns.release()


def _post(services: Services, digest: Subscription, last: DigestRun, now: datetime, due: datetime) -> None:
    """The run is recorded before the post, so that no other replica posts it, and corrected if Slack fails."""
    routines, scope, stored = services.store.routines, scope_of(digest), last
    try:
        audience = _audience(services, digest.channel)
        found = survey(services, scope, audience, last.listed, since=last.through, zone=ZoneInfo(digest.timezone))
        run = DigestRun(through=now, listed=found.digest.remembered)
        if not routines.swap_run(digest, last, run):
            return
        stored = run
        is_silent = found.is_silent and not last.undelivered
        if not is_silent:
            services.chat.post(digest.channel, digest_message(found, scope, now, _remarks(last, now, due)))
        metrics.DIGESTS.labels(digest.cluster, "silent" if is_silent else "posted").inc()
    except ChatDown as error:
        routines.swap_run(digest, stored, _after_failure(last, error, now, due))
        raise


def _audience(services: Services, channel: str) -> Audience:
    """Slack is asked before the scan, which would be wasted on a channel that takes no post."""
    try:
        services.chat.check_channel(channel)
        audience = services.audience(channel)
        if audience.failure:
            raise audience.failure
    except ChatDown as error:
        raise ChatDown(error.code, is_passing=error.is_passing) from None  # no digest can have arrived
    return audience


def _after_failure(last: DigestRun, error: ChatDown, now: datetime, due: datetime) -> DigestRun:
    """An outage leaves the digest due. A refusal, or a second post that isn't confirmed, gives this one up."""
    if not error.is_passing or (error.may_have_arrived and last.is_retry):
        return DigestRun(through=now, listed=last.listed, undelivered=last.undelivered or due, refusal=error.code)
    return replace(last, is_retry=last.is_retry or error.may_have_arrived)


def _remarks(last: DigestRun, now: datetime, due: datetime) -> Iterator[str]:
    if now - due > LATE:
        yield f"Late: this was due {local_date(due)}."
    if last.is_retry:
        yield "Slack didn't confirm the first try at this digest, so it may be a repeat."
    if last.undelivered:
        yield f"Slack didn't confirm the digests since {local_date(last.undelivered)} ({escape(last.refusal, 200)})."
