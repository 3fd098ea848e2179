"""Questions, and their answers in the channel."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from bot.commands import asked, questions
from bot.commands.history import history
from bot.commands.resolve import resolve, workload_if_running
from bot.commands.savings import savings
from bot.commands.spans import span_of
from bot.commands.targets import Target
from bot.commands.what_if import what_if
from bot.errors import ChatDown, StoreDown
from bot.service.looking import Look, look_at, world_for_scan
from bot.slack.bundles import add_bundle
from bot.slack.messages import answers, details
from bot.slack.messages.blocks import Message, context, escape
from bot.slack.messages.history import history_answer
from bot.slack.messages.savings import offered, savings_answer
from bot.slack.progress import progress
from bot.slack.services import Exchange
from bot.sources.bundle.recorder import Recorder
from bot.sources.connection import Tell, silently
from bot.store.records import Conversation, new_id
from playbooks import wording
from playbooks.digest.listing import node_list, pod_list
from playbooks.fixes.kinds import git_pull_request
from playbooks.model import kinds
from playbooks.model.fix import Fix, FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.report import Report

log = logging.getLogger(__name__)


def why(exchange: Exchange, question: asked.Why) -> None:
    if question.view == "nodes":
        exchange.audience.check("")
    recorder = Recorder() if question.view == "bundle" else None
    with progress(exchange) as tell:
        look = look_for(exchange, question.target, recorder, tell)
    ts = show(exchange, look, question)
    if recorder:
        add_bundle(
            exchange,
            recorder,
            Target.of(look.report.target) if question.target.kind == kinds.POD.name else question.target,
            look,
            ts,
        )


def look_for(exchange: Exchange, target: Target, recorder: Recorder | None = None, tell: Tell = silently) -> Look:
    """A pod that is up leads to its workload."""
    if target.kind == kinds.POD.name:
        world = exchange.audience.view_of(exchange.cluster.world_for_question())
        target = Target.of(workload_if_running(world, resolve(world, target, exchange.cluster.home_namespace)))
    return look_at(exchange.services, exchange.cluster, target, exchange.audience, recorder, tell)


def show(exchange: Exchange, look: Look, question: asked.Why) -> str:
    report, user = look.report, exchange.origin.user
    if question.view in ("answer", "bundle"):
        conversation_id, remark, in_git = _offer_fixes(exchange, look)
        told = remark, details.background(look)
        ts = exchange.reply(
            answers.answer(report, user, conversation_id, *told, in_git), answers.answer(report, user, None, *told)
        )
    elif question.view == "pods":
        ts = exchange.reply(details.pods(pod_list(look.extent, report), look, user))
    elif question.view == "nodes":
        ts = exchange.reply(details.nodes(node_list(look.extent), look, user))
    else:
        conversation_id, _, in_git = _offer_fixes(exchange, look)
        ts = exchange.reply(details.details(look, user, conversation_id, in_git), details.details(look, user))
    remember(exchange, ts, report.target)
    with suppress(StoreDown):
        exchange.services.store.history.note_asked(look.extent.anchor, look.sample.at)
    if ts and question.view == "details":
        samples = look.extent.world.history(look.extent.anchor) or [look.sample]
        _add_chart(exchange, ts, lambda charts: charts.chart_of(report, samples, look.sample.at))
    return ts


def pending(exchange: Exchange, question: asked.ListPending) -> None:
    namespace = exchange.audience.namespace(question.namespace)
    with progress(exchange) as tell:
        world = exchange.audience.view_of(exchange.cluster.world_for_question(exchange.services.clock(), tell))
        result = questions.pending(world, namespace)
    if len(result.reports) == 1:
        why(replace(exchange, remark=result.headline), asked.Why(Target.of(result.reports[0].target), None))
    else:
        exchange.reply(answers.scan_answer(result, exchange.cluster_name, exchange.origin.user))


def suppose(exchange: Exchange, question: asked.WhatIf) -> None:
    world = exchange.audience.view_of(exchange.cluster.world_for_question(exchange.services.clock()))
    is_backtest = bool(question.since or question.until)
    span = span_of(question.since, question.until, world.now, exchange.zone) if is_backtest else None
    outcome = what_if(world, question.target, question.settings, exchange.cluster.home_namespace, span)
    exchange.audience.check(outcome.target.namespace)
    conversation_id, _ = _offer(exchange, [fix.request for fix in outcome.fixes])
    messages = (answers.what_if_answer(outcome, exchange.origin.user, each) for each in (conversation_id, None))
    remember(exchange, exchange.reply(*messages), outcome.target)


def look_back(exchange: Exchange, question: asked.LookBack) -> None:
    services, cluster, zone = exchange.services, exchange.cluster, exchange.zone
    world = exchange.audience.view_of(cluster.world_for_question(services.clock()))
    span = span_of(question.since, question.until, world.now, zone)
    found = history(world, question.target, span, zone, cluster.home_namespace, services.store.audit)
    exchange.audience.check(found.target.namespace)
    remember(exchange, ts := exchange.reply(history_answer(found, exchange.origin.user)), found.target)
    if ts:
        _add_chart(exchange, ts, lambda charts: charts.chart_of_history(found))


def scan(exchange: Exchange, question: asked.Scan) -> None:
    audience, verdicts, cluster = exchange.audience, exchange.services.verdicts, exchange.cluster_name
    namespace, now = audience.namespace(question.namespace), exchange.services.clock()
    # Verdicts pass between channels, so none is a confined channel's, and none quotes a boot log.
    recent = {} if audience.namespaces or namespace else verdicts.of(cluster, now)
    with progress(exchange) as tell:
        world = audience.view_of(world_for_scan(exchange.services, cluster, namespace, tell))
        world.quotes_boot_logs = False
        result = questions.scan(world, namespace, known={ref: report for ref, (_, report) in recent.items()})
    if not audience.namespaces:
        verdicts.add(cluster, (each for each in result.reports if each.target not in recent), now)
    remark = f"Namespace {namespace} only." if namespace else ""
    if reused := [recent[each.target][0] for each in result.reports if each.target in recent]:
        age = wording.span(max(1, (now - min(reused)).total_seconds()))
        remark = f"{len(reused):,} of these verdicts are up to {age} old. Explain looks afresh."
    exchange.reply(answers.scan_answer(result, cluster, exchange.origin.user, remark))


def plan_savings(exchange: Exchange, question: asked.PlanSavings) -> None:
    exchange.audience.check("")  # a plan names nodes, and other namespaces' pods decide it
    with progress(exchange) as tell:
        world = world_for_scan(exchange.services, exchange.cluster_name, "", tell)
        world.quotes_boot_logs, world.pasts = False, exchange.cluster.pasts
        plan = savings(world, question.namespace, question.labels)
    offers = offered(plan)
    conversation_id, remark = _offer(exchange, [fix.request for fix, _ in offers], [nodes for _, nodes in offers])
    scope = f"Only changes in namespace {question.namespace}. " * bool(question.namespace)
    user = exchange.origin.user
    exchange.reply(savings_answer(plan, user, conversation_id, scope + remark), savings_answer(plan, user, None, scope))


def remember(exchange: Exchange, ts: str, target: Ref) -> None:
    """A thread is about its latest answer. Without Redis, a mention there falls back on the thread's first message."""
    if thread_ts := exchange.origin.thread_ts or ts:
        with suppress(StoreDown):
            exchange.services.store.memory.set_thread(
                exchange.origin.channel, thread_ts, target, is_guess=exchange.is_guess
            )


def _offer_fixes(exchange: Exchange, look: Look) -> tuple[str | None, str, list[Fix]]:
    """As `_offer`, and with the fixes that can also be made by pull request."""
    report, git = look.report, exchange.cluster.git
    in_git = [fix for fix in report.fixes if git and git.manages(look.extent.world, fix)]
    pull_requests = (git_pull_request.offer(fix, _cause_of(report, fix)) for fix in in_git)
    conversation_id, remark = _offer(exchange, [fix.request for fix in (*report.fixes, *pull_requests)])
    return conversation_id, remark, in_git if conversation_id else []


def _cause_of(report: Report, fix: Fix) -> str:
    return " ".join([report.headline, *(each.summary for each in report.findings if fix in each.fixes)][:2])


def _offer(
    exchange: Exchange, requests: Sequence[FixRequest], frees: Sequence[Sequence[str]] = ()
) -> tuple[str | None, str]:
    """The id behind the fixes' buttons, or why they have none."""
    if not requests or exchange.audience.why_private:
        return None, ""
    if exchange.services.settings.approvals.is_read_only:
        return None, "No approvers are configured, so fixes have no buttons."
    origin = exchange.origin
    conversation = Conversation(
        id=new_id(exchange.cluster_name),
        channel=origin.channel,
        asked_by=origin.user,
        target=requests[0].target,
        offers=tuple(requests),
        frees=tuple(map(tuple, frees)),
    )
    try:
        exchange.services.store.save_conversation(conversation)
    except StoreDown as error:
        return None, f"Fixes have no buttons: {error}"
    return conversation.id, ""


def _add_chart(exchange: Exchange, ts: str, draw: Callable[[ModuleType], Any]) -> None:
    """After the text, which therefore arrives whatever happens here."""
    chat, channel, thread_ts = exchange.services.chat, exchange.origin.channel, exchange.origin.thread_ts or ts
    try:
        from bot.slack.messages import charts  # matplotlib is slow to import, and large

        if chart := draw(charts):
            chat.upload(channel, thread_ts, "chart.png", chart.png, escape(chart.title, 200))
        return
    except ChatDown as error:
        reason = "the app needs the scope files:write" if error.code == "missing_scope" else str(error)
    except Exception:
        log.exception("a chart failed")
        reason = "drawing it failed, and the log has the details"
    text = escape(f"No chart: {reason}.")
    chat.post(channel, Message(text, [context(text)]), thread_ts)
