"""mute and unmute. A mute keeps a finding out of every digest of its cluster, and never out of an answer."""

from difflib import get_close_matches

from bot.commands.asked import LiftMute, ListMutes, SetMute
from bot.errors import BadInput
from bot.service.looking import in_force, look_at
from bot.slack.messages.blocks import Message, context, escape, line, mention, section
from bot.slack.messages.details import mute_line
from bot.slack.services import Exchange
from bot.store.routines import RecordTable, fingerprint
from playbooks.api import FINDING_CODES
from playbooks.digest.mutes import Mute

MOST_MUTES = 500
MOST_LISTED = 25


def mute(exchange: Exchange, command: SetMute) -> None:
    look, table = look_at(exchange.services, exchange.cluster, command.target, exchange.audience), _table(exchange)
    present = [each.code for each in look.report.findings]
    if command.code not in ("", *FINDING_CODES, *present):
        near = get_close_matches(command.code, present, 1) or get_close_matches(command.code, FINDING_CODES, 1)
        raise BadInput(f"No finding has the code {command.code}.{f' Did you mean {near[0]}?' if near else ''}")
    if len(in_force(table, exchange.cluster_name, look.sample.at)) >= MOST_MUTES:
        raise BadInput(
            f"Cluster {exchange.cluster_name} has {MOST_MUTES} mutes. Mark lasting holds as intended instead."
        )
    target = look.extent.anchor
    made = Mute(
        target=target,
        code=command.code,
        by=exchange.origin.user,
        until=look.sample.at + command.lasts,
        reason=command.reason,
    )
    table.put(target.cluster, fingerprint(target, made.code), made)
    idle = f" It has no such finding now, but {', '.join(present) or 'none at all'}." * (
        made.code not in ("", *present)
    )
    footer = context(escape(f"Digests of cluster {target.cluster} leave it out; answers still show it.{idle}", 600))
    exchange.reply(Message(escape(f"Muted {target.path}."), [section(mute_line(made)), footer]))


def unmute(exchange: Exchange, command: LiftMute) -> None:
    look, table = look_at(exchange.services, exchange.cluster, command.target, exchange.audience), _table(exchange)
    target = look.extent.anchor
    found = in_force(table, target.cluster, look.sample.at).items()
    lifted = [(name, each) for name, each in found if each.target == target and command.code in ("", each.code)]
    if not lifted:
        others = "".join(
            f" It is covered by the mute of {each.target}." for each in look.mutes if each.target != target
        )
        raise BadInput(f"{target} has no such mute.{others}")
    for name, each in lifted:
        table.replace(target.cluster, name, each, None)
    told = escape(f"{target.path} is back in the digests of cluster {target.cluster}.")
    exchange.reply(Message(told, [section(f"{told} Unmuted by {mention(exchange.origin.user)}.")]))


def show(exchange: Exchange, command: ListMutes) -> None:
    mutes = in_force(_table(exchange), exchange.cluster_name, exchange.services.clock()).values()
    shown = [
        m
        for m in mutes
        if exchange.audience.allows(m.target.namespace) and command.namespace in ("", m.target.namespace)
    ]
    where = f"{f'namespace {command.namespace} of ' * bool(command.namespace)}cluster {exchange.cluster_name}"
    if not shown:
        exchange.whisper(line(f"Nothing is muted in {where}. To mute: {exchange.origin.command} mute checkout 7d"))
        return
    title = escape(f"{len(shown)} muted in {where}{f', of which {MOST_LISTED} end first' * (len(shown) > MOST_LISTED)}")
    rows = [section(mute_line(each)) for each in sorted(shown, key=lambda each: each.until)[:MOST_LISTED]]
    exchange.whisper(Message(title, [section(f"*{title}*"), *rows]))


def _table(exchange: Exchange) -> RecordTable[Mute]:
    return exchange.services.store.routines.mutes
