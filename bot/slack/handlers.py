"""Hands a command, a mention or a button's canned command to whatever answers it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from bot.commands import asked, grammar
from bot.commands.targets import parse_target
from bot.errors import StoreDown, Unresolved
from bot.service.audience import Audience
from bot.service.lanes import Lanes
from bot.slack import asking, conversation, mutes, picking
from bot.slack.approving import Approving
from bot.slack.messages import help as help_text
from bot.slack.messages import pickers
from bot.slack.messages.blocks import Block, line
from bot.slack.origin import Origin, Payload
from bot.slack.routines import subscriptions, watches
from bot.slack.services import Exchange, Services
from bot.store.memory import EVENT_LIFE

_OF_COMMANDS: dict[type, Callable[[Exchange, Any], None]] = {
    asked.Why: asking.why,
    asked.WhatIf: asking.suppose,
    asked.Scan: asking.scan,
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
    lanes: Lanes[Origin]

    def command(self, origin: Origin, body: Payload) -> None:
        self.services.slash_command.remember(origin.command)
        # A hint that is pasted after the command brings the command's name a second time.
        self._run(origin, (body.get("text") or "").removeprefix(f"{origin.command} "), is_mention=False)

    def mention(self, origin: Origin, body: Payload) -> None:
        event = body["event"]
        if event.get("bot_id") or not origin.user or not self._is_unanswered(event):
            return
        # What comes before the mention is said to others, unless nothing follows it.
        before, *after = re.split(rf"<@{self.services.chat.user_id}(?:\|[^>]*)?>[:,]?", event.get("text") or "")
        text = re.sub(r"<[@!][^>]*>", " ", " ".join(after)).strip() or re.sub(r"<[@!][^>]*>", " ", before)
        self._run(origin, text, is_mention=bool(text.strip()) or origin.is_in_thread)

    def canned(self, origin: Origin, body: Payload) -> None:
        action = body["actions"][0]
        value = action["value"] if "value" in action else action["selected_option"]["value"]
        if value != pickers.NOTHING:
            pin, _, text = value.partition("\n")
            self._run(origin, text, is_mention=True, pin="" if pin == pickers.NO_TARGET else pin)

    def options(self, origin: Origin, body: Payload) -> list[Block]:
        cluster = body["action_id"].partition(":")[2]
        return picking.options(self.services, self.catalogs, origin, cluster, body.get("value") or "")

    def _is_unanswered(self, event: Payload) -> bool:
        """An edit counts only if it adds the mention, which can be told while the message is remembered."""
        edit = event.get("edited")
        if edit and float(edit["ts"]) - float(event["ts"]) >= EVENT_LIFE.total_seconds():
            return False
        try:
            return self.services.store.memory.is_new_mention(event["channel"], event["ts"])
        except StoreDown:
            return not edit  # a second answer to a retry is better than none

    def _run(self, origin: Origin, text: str, *, is_mention: bool, pin: str = "") -> None:
        """A pin is the target that a button stands for, and replaces any in the text."""
        self.services.bursts.wait_out()
        origin = replace(origin, command=origin.command or self.services.slash_command.name())
        command = grammar.parse(text, is_mention=is_mention)
        if pin and isinstance(command, asked.OfTarget):
            cluster, _, spelled = pin.partition(":")
            command = replace(command, cluster=cluster, target=parse_target([spelled], None))
        services = self.services
        if isinstance(command, asked.Help):
            services.chat.whisper(origin, help_text.message(origin.command, list(services.clusters)))
            return
        if isinstance(command, asked.BreakGlass):
            self.approving.desk.decide(command.plan_id, origin.user, "", approve=True, break_glass=command.reason)
            services.chat.whisper(origin, line("Approved by break-glass. The card's thread gets the result."))
            return
        audience = services.audience(origin.channel)
        if isinstance(command, asked.Use):
            conversation.use(services, origin, audience, command)
        elif isinstance(command, asked.ListDigests | asked.StopDigest):
            subscriptions.manage(services, origin, audience, command)
        else:
            self._queue(origin, audience, command, text)

    def _queue(self, origin: Origin, audience: Audience, command: conversation.Placed, text: str) -> None:
        try:
            setting = conversation.setting_of(self.services, origin, audience, command)
        except conversation.UnknownCluster as unknown:
            self.services.chat.whisper(origin, pickers.clusters(str(unknown), list(self.services.clusters), text))
            return
        is_scan = isinstance(command, asked.Scan | asked.Home | asked.DigestNow | asked.Subscribe)
        kind, cluster = "scan" if is_scan else "question", setting.exchange.cluster_name
        self.lanes.submit(kind, cluster, origin, lambda: self._answer(setting, command, text))

    def _answer(self, setting: conversation.Setting, command: conversation.Placed, text: str) -> None:
        try:
            self._in_cluster(*conversation.completed(setting, self.catalogs, command))
        except Unresolved as unresolved:
            typed = command.target.as_typed if isinstance(command, asked.Why) else ""
            typo = None if unresolved.choices else grammar.mistyped_verb(typed)
            hint = typo.worded_for(setting.exchange.origin.command) if typo else ""
            setting.exchange.whisper(pickers.choices(f"{unresolved} {hint}", unresolved.choices, text))

    def _in_cluster(self, exchange: Exchange, command: asked.Command) -> None:
        if isinstance(command, asked.Label | asked.Grace | asked.Abandon):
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
