"""Hands a command, a mention or a button's canned command to whatever answers it."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from bot.commands import asked, grammar
from bot.commands.targets import parse_target
from bot.errors import Problem, StoreDown, Unresolved
from bot.service.audience import scope_of
from bot.service.jobs import Job, Jobs
from bot.slack import asking, conversation, mutes, picking, unasked
from bot.slack.approving import Approving
from bot.slack.messages import help as help_text
from bot.slack.messages import pickers
from bot.slack.messages.blocks import Block, line
from bot.slack.origin import Origin, Payload
from bot.slack.requests import Request
from bot.slack.routines import subscriptions, watches
from bot.slack.services import Exchange, Services
from bot.store.memory import EVENT_LIFE

log = logging.getLogger(__name__)
_OF_COMMANDS: dict[type, Callable[[Exchange, Any], None]] = {
    asked.Why: asking.why,
    asked.WhatIf: asking.suppose,
    asked.LookBack: asking.look_back,
    asked.Scan: asking.scan,
    asked.ListPending: asking.pending,
    asked.PlanSavings: asking.plan_savings,
    asked.StartWatch: watches.start,
    asked.StopWatch: watches.stop,
    asked.SetMute: mutes.mute,
    asked.LiftMute: mutes.unmute,
    asked.ListMutes: mutes.show,
    asked.DigestNow: subscriptions.now,
    asked.Subscribe: subscriptions.subscribe,
}


@dataclass(frozen=True)
class Handlers:
    services: Services
    approving: Approving
    catalogs: picking.Catalogs
    jobs: Jobs

    def run(self, job: Job) -> None:
        request, approving = Request.in_job(job), self.approving
        of_plans = dict.fromkeys(("undo", "again"), approving.follow_up) | {"fix": approving.propose}
        of_plans |= dict.fromkeys(("approve", "reject"), approving.decide)
        if request.what in of_plans:
            of_plans[request.what](request)
        elif request.what == "alert":
            unasked.take(self.services, self.catalogs, self.jobs, request, job)
        elif job.cluster:
            self._run(request, is_routed=True)
        elif spoken := self._as_spoken(request, job.id):
            self._run(spoken, is_routed=False)

    def tell(self, job: Job, problem: Problem) -> None:
        cluster = job.cluster if len(self.services.clusters) > 1 else ""
        if (request := Request.in_job(job)).what == "alert":
            log.info("an alert in %s got no answer: %s", request.origin.channel, problem)
        else:
            self.services.tell(request.origin, problem, cluster)

    def options(self, origin: Origin, body: Payload) -> list[Block]:
        cluster = body["action_id"].partition(":")[2]
        return picking.options(self.services, self.catalogs, origin, cluster, body.get("value") or "")

    def _as_spoken(self, request: Request, job_id: str) -> Request | None:
        """With only the words that are meant for us. None where nothing is asked."""
        origin, text = request.origin, request.text
        if request.what == "command":
            self.services.slash_command.remember(origin.command)
            # A hint that is pasted after the command brings the command's name a second time.
            return structs.replace(request, text=text.removeprefix(f"{origin.command} "))
        if request.what == "canned":
            pin, _, words = text.partition("\n")
            pin = "" if pin == pickers.NO_TARGET else pin
            return None if text == pickers.NOTHING else structs.replace(request, text=words, pin=pin)
        if not origin.user or not self._is_unanswered(request, job_id):
            return None
        # What comes before the mention is said to others, unless nothing follows it.
        before, *after = re.split(rf"<@{self.services.chat.user_id}(?:\|[^>]*)?>[:,]?", text)
        text = re.sub(r"<[@!][^>]*>", " ", " ".join(after)).strip() or re.sub(r"<[@!][^>]*>", " ", before)
        return structs.replace(request, text=text, what="mention" if text.strip() or origin.is_in_thread else "command")

    def _is_unanswered(self, mention: Request, job_id: str) -> bool:
        """An edit counts only if it adds the mention, which can be told while the message is remembered."""
        if mention.edited_ts and float(mention.edited_ts) - float(mention.ts) >= EVENT_LIFE.total_seconds():
            return False
        try:
            return self.services.store.memory.take_message(mention.origin.channel, mention.ts, job_id)
        except StoreDown:
            return not mention.edited_ts  # a second answer to a retry is better than none

    def _run(self, request: Request, *, is_routed: bool) -> None:
        services = self.services
        origin = replace(request.origin, command=request.origin.command or services.slash_command.name())
        command = grammar.parse(request.text, is_mention=request.what != "command")
        if request.pin and isinstance(command, asked.OfTarget):
            cluster, _, spelled = request.pin.partition(":")
            command = (
                replace(command, cluster=cluster, target=parse_target([spelled], None), said="")
                if spelled
                else replace(command, cluster=cluster)
            )
        elif request.pin and isinstance(command, asked.OfNamespace):
            command = replace(command, cluster=request.pin.partition(":")[0])
        if isinstance(
            command, asked.Scan | asked.PlanSavings | asked.DigestNow | asked.Why
        ) and services.settings.means_all(command.cluster):
            for name in services.clusters:
                self.jobs.submit(structs.replace(request, pin=f"{name}:").as_job("scan", name))
        elif isinstance(command, asked.Help):
            services.chat.whisper(origin, help_text.message(origin.command, list(services.clusters)))
        elif isinstance(command, asked.BreakGlass):
            self.approving.desk.decide(command.plan_id, origin.user, "", approve=True, break_glass=command.reason)
            services.chat.whisper(origin, line("Approved by break-glass. The card's thread gets the result."))
        elif isinstance(command, asked.Use):
            conversation.use(services, origin, services.audience(origin.channel), command)
        elif isinstance(command, asked.ListDigests | asked.StopDigest):
            subscriptions.manage(services, origin, services.audience(origin.channel), command)
        elif is_routed or not self._route(request, origin, command):
            self._in_its_setting(origin, command, request.text)

    def _route(self, request: Request, origin: Origin, command: conversation.Placed) -> bool:
        """Hands it to its cluster's queue. One that has no cluster is refused at once, once its channel is checked."""
        try:
            scope = scope_of(origin.channel, self.services.settings.reading)
            cluster = conversation.setting_of(self.services, origin, scope, command).exchange.cluster_name
        except Problem:
            return False
        is_scan = isinstance(command, asked.Scan | asked.PlanSavings | asked.Home | asked.DigestNow | asked.Subscribe)
        self.jobs.submit(request.as_job("scan" if is_scan else "question", cluster))
        return True

    def _in_its_setting(self, origin: Origin, command: conversation.Placed, text: str) -> None:
        try:
            setting = conversation.setting_of(self.services, origin, self.services.audience(origin.channel), command)
        except conversation.UnknownCluster as unknown:
            self.services.chat.whisper(origin, pickers.clusters(str(unknown), list(self.services.clusters), text))
            return
        self._answer(setting, command, text)

    def _answer(self, setting: conversation.Setting, command: conversation.Placed, text: str) -> None:
        try:
            self._as_meant(setting, command)
        except Unresolved as unresolved:
            typed = command.target.as_typed if isinstance(command, asked.Why) else ""
            typo = None if unresolved.choices else grammar.mistyped_verb(typed)
            hint = typo.worded_for(setting.exchange.origin.command) if typo else ""
            setting.exchange.whisper(pickers.choices(f"{unresolved} {hint}", unresolved.choices, text))

    def _as_meant(self, setting: conversation.Setting, command: conversation.Placed) -> None:
        command = conversation.without_false_namespace(setting, self.catalogs, command)
        try:
            self._in_cluster(*conversation.completed(setting, self.catalogs, command))
        except Unresolved as unresolved:
            if not isinstance(command, asked.OfTarget):
                raise
            self._in_cluster(*conversation.instead(setting, self.catalogs, command, unresolved))

    def _in_cluster(self, exchange: Exchange, command: asked.Command) -> None:
        if isinstance(command, asked.Change):
            self.approving.request(exchange, command)
        elif isinstance(command, asked.ShowConsole):
            self.approving.show_console(exchange, command.instance_id)
        elif isinstance(command, asked.ShowAudit):
            self.approving.show_audit(exchange, command.namespace)
        elif isinstance(command, asked.Home):
            self.catalogs.of(exchange.cluster_name)
            exchange.whisper(pickers.home(exchange.cluster_name, exchange.origin.command))
            subscriptions.held_now(exchange, command.namespace)
        elif isinstance(command, asked.OfTarget):
            _OF_COMMANDS[type(command)](exchange, replace(command, target=exchange.audience.target(command.target)))
        else:
            _OF_COMMANDS[type(command)](exchange, command)
