"""Watches the nodes that a fix should free, and tells its thread how many went."""

from datetime import timedelta

from bot.errors import ChatDown
from bot.slack.messages import pickers
from bot.slack.messages.blocks import Message, escape, section
from bot.slack.services import Services
from bot.store.records import Plan, State
from bot.store.routines import Proof
from playbooks.savings import proof

LOOK_EVERY, GIVE_UP_AFTER = timedelta(seconds=30), timedelta(days=1)


def begin(services: Services, plan: Plan) -> None:
    if plan.frees and plan.state in (State.VERIFIED, State.UNEXERCISED):
        cluster = plan.fix.request.target.cluster
        until = plan.changed_at + proof.time_to_go(services.clusters[cluster].world_for_question(), plan.frees)
        record = Proof(channel=plan.channel, thread_ts=plan.thread_ts, until=until, nodes=plan.frees)
        services.store.routines.proofs.put(cluster, plan.id, record)


def tend(services: Services, cluster: str) -> None:
    routines = services.store.routines
    for name, each in routines.proofs.all(cluster).items():
        now = services.clock()
        if not routines.take(cluster, f"proof:{name}", now, now + LOOK_EVERY):
            continue
        world = services.clusters[cluster].world_for_question(now)
        world.quotes_boot_logs = False
        result = proof.result_for(world, each.nodes, is_due=now >= each.until)
        # It is taken out before the post, so that no other replica posts it too.
        if result and routines.proofs.replace(cluster, name, each, None):
            try:
                _post(services, each, result)
            except ChatDown as error:
                if error.is_passing and not error.may_have_arrived and now < each.until + GIVE_UP_AFTER:
                    routines.proofs.put(cluster, name, each)
                raise


def _post(services: Services, watched: Proof, result: proof.Result) -> None:
    audience = services.audience(watched.channel)
    if audience.failure:
        raise audience.failure
    told = f"{':white_check_mark:' if result.is_whole else ':warning:'} {escape(result.headline, 400)}"
    rows = [] if audience.namespaces else result.staying
    blocks = [section(told), *(section(escape(each.headline, 400), pickers.explain(each.target)) for each in rows)]
    services.chat.post(watched.channel, Message(told, blocks), watched.thread_ts)
