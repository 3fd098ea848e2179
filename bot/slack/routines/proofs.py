"""Tells a fix's thread what came of it later: how many nodes went, or what its pull request did once merged."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.changes.arrival import AWAITED_FOR, News, news_of
from bot.errors import ChatDown
from bot.slack.messages import pickers
from bot.slack.messages.blocks import Message, escape, section
from bot.slack.services import Services
from bot.sources.connection import Cluster
from bot.store.records import Plan, State
from bot.store.routines import Merge, Proof
from playbooks.model.report import Report
from playbooks.model.steps import OpenPullRequest
from playbooks.savings import proof

LOOK_EVERY, GIVE_UP_AFTER = timedelta(seconds=30), timedelta(days=1)


def begin(services: Services, plan: Plan) -> None:
    if plan.state not in (State.VERIFIED, State.UNEXERCISED):
        return
    target, step = plan.fix.request.target, plan.fix.steps[0]
    record = Proof(channel=plan.channel, thread_ts=plan.thread_ts, until=plan.changed_at + AWAITED_FOR)
    if isinstance(step, OpenPullRequest):
        record = replace(record, merge=Merge(target, step.awaited, plan.fix.effect))
    elif plan.frees:
        wait = proof.time_to_go(services.clusters[target.cluster].world_for_question(), plan.frees)
        record = replace(record, until=plan.changed_at + wait, nodes=plan.frees)
    else:
        return
    services.store.routines.proofs.put(target.cluster, plan.id, record)


def tend(services: Services, cluster: str) -> None:
    routines = services.store.routines
    for name, each in routines.proofs.all(cluster).items():
        now = services.clock()
        if not routines.take(cluster, f"proof:{name}", now, now + LOOK_EVERY):
            continue
        news, staying = _news(services.clusters[cluster], each, now)
        # It is taken out before the post, so that no other replica posts it too.
        if news and routines.proofs.replace(cluster, name, each, news.then):
            try:
                _post(services, each, news, staying)
            except ChatDown as error:
                if error.is_passing and not error.may_have_arrived and now < each.until + GIVE_UP_AFTER:
                    routines.proofs.put(cluster, name, each)
                raise


def _news(cluster: Cluster, watched: Proof, now: datetime) -> tuple[News | None, Sequence[Report]]:
    """With the answers for the nodes that are staying."""
    if watched.merge:
        return news_of(cluster, watched, watched.merge, now), ()
    world = cluster.world_for_question(now)
    world.quotes_boot_logs = False
    result = proof.result_for(world, watched.nodes, is_due=now >= watched.until)
    return (News(result.is_whole, result.headline), result.staying) if result else (None, ())


def _post(services: Services, watched: Proof, news: News, staying: Sequence[Report]) -> None:
    audience = services.audience(watched.channel)
    if audience.failure:
        raise audience.failure
    told = f"{':white_check_mark:' if news.is_good else ':warning:'} {escape(news.text, 900)}"
    rows = [] if audience.namespaces else staying
    blocks = [section(told), *(section(escape(each.headline, 400), pickers.explain(each.target)) for each in rows)]
    services.chat.post(watched.channel, Message(told, blocks), watched.thread_ts)
