"""Answers under an alert that nobody has asked about. Whatever stands in the way means silence."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec import structs

from bot.commands import asked
from bot.commands.alerts import Alert
from bot.commands.targets import Target
from bot.service.jobs import Job, Jobs
from bot.slack import asking
from bot.slack.conversation import cluster_of
from bot.slack.messages import answers
from bot.slack.picking import Catalogs
from bot.slack.requests import Request
from bot.slack.services import Exchange, Services
from bot.store.routines import Alerted, Storm
from playbooks.model.kinds import Ref
from playbooks.model.report import Report

ONCE_IN = timedelta(minutes=30)
# More answers than this in one channel are a storm, which lasts until it has been calm for as long.
MOST_ANSWERS, STORM_LASTS = 3, timedelta(minutes=5)
UPDATE_EVERY = timedelta(seconds=5)
MOST_TARGETS, MOST_IN_A_STORM = 20, 200


def take(services: Services, catalogs: Catalogs, jobs: Jobs, request: Request, job: Job) -> None:
    """It comes first to find its cluster, and then from that cluster's queue."""
    alert, channel = Alert(request.text), request.origin.channel
    if (is_firing := alert.is_firing(request.colours)) is False:
        return
    if not job.cluster:
        used = services.store.memory.channel(channel)
        named = cluster_of(alert, services.settings) or (used.cluster if used else None)
        if services.store.memory.take_message(channel, f"alert:{request.ts}", job.id):
            jobs.submit(request.as_job("question", services.settings.cluster(named, channel).name))
        return
    audience, catalog = services.audience(channel), catalogs.of(job.cluster).result()
    labelled = alert.labelled(catalog)
    found = labelled or (alert.subjects(catalog, job.cluster, is_unasked=True) if is_firing else [])
    if audience.why_private or (len(found) > 1 and not labelled):
        return  # of several names in prose, any may be chance
    exchange = Exchange(services, request.origin, audience, services.clusters[job.cluster], is_guess=not labelled)
    _answer(exchange, [ref for ref in found if audience.allows(ref.namespace)][:MOST_TARGETS])


def tend_storms(services: Services, cluster: str) -> None:
    routines = services.store.routines
    for channel, storm in routines.storms.all(cluster).items():
        now = services.clock()
        if storm.shown < len(storm.causes) and now < storm.until + ONCE_IN:
            if routines.take(cluster, f"storm:{channel}", now, now + ONCE_IN):
                try:
                    _show(services, cluster, channel)
                finally:
                    routines.postpone(cluster, f"storm:{channel}", now + UPDATE_EVERY)
        elif now > storm.until:
            routines.storms.replace(cluster, channel, storm, None)


def _answer(exchange: Exchange, targets: Sequence[Ref]) -> None:
    looks = [asking.look_for(exchange, Target.of(each)) for each in targets]
    if not (new := [each for each in looks if _is_news(exchange, each.report)]):
        return
    causes = tuple(_cause(each.report) for each in new)
    if not _has_a_turn(exchange):
        _add_to_the_storm(exchange, causes)
    elif len(new) == 1:
        asking.show(exchange, new[0], asked.Why(Target.of(new[0].report.target), None))
    else:
        exchange.reply(answers.storm_summary(causes, exchange.cluster_name))


def _add_to_the_storm(exchange: Exchange, causes: Sequence[Alerted]) -> None:
    now = exchange.services.clock()

    def with_these(storm: Storm | None) -> Storm:
        storm = storm if storm and storm.until > now else Storm(thread_ts=exchange.origin.thread_ts, until=now)
        return structs.replace(storm, causes=(*storm.causes, *causes)[:MOST_IN_A_STORM], until=now + STORM_LASTS)

    exchange.services.store.routines.storms.change(exchange.cluster_name, exchange.origin.channel, with_these)


def _cause(report: Report) -> Alerted:
    return Alerted(
        report.target, report.verdict, answers.code_of(report), answers.by_own_names(report, report.headline)
    )


def _is_news(exchange: Exchange, report: Report) -> bool:
    now, key = exchange.services.clock(), f"alert:{exchange.origin.channel}:{report.target}:{answers.code_of(report)}"
    return exchange.services.store.routines.take(exchange.cluster_name, key, now, now + ONCE_IN)


def _has_a_turn(exchange: Exchange) -> bool:
    routines, now = exchange.services.store.routines, exchange.services.clock()
    cluster, channel = exchange.cluster_name, exchange.origin.channel
    storm = routines.storms.get(cluster, channel)
    turns = (f"alert-turn:{channel}:{number}" for number in range(MOST_ANSWERS))
    return not (storm and storm.until > now) and any(
        routines.take(cluster, each, now, now + STORM_LASTS) for each in turns
    )


def _show(services: Services, cluster: str, channel: str) -> None:
    table = services.store.routines.storms
    if (storm := table.get(cluster, channel)) is None:
        return
    message, ts = answers.storm_summary(storm.causes, cluster), storm.ts
    if ts:
        services.chat.update(channel, ts, message)
    else:
        ts = services.chat.post(channel, message, storm.thread_ts)
    table.change(cluster, channel, lambda latest: structs.replace(latest or storm, ts=ts, shown=len(storm.causes)))
