"""What was kept of past changes: the audit trail, and saved console output."""

import html
from collections.abc import Sequence

from bot.commands.audit import audit_line
from bot.slack.messages.blocks import Message, context, escape, line, section, whole_code
from bot.store.audit import AuditEntry
from bot.store.records import SavedConsole

MOST_ENTRIES = 20
LONGEST_CONSOLE = 8000


def console_message(saved: SavedConsole) -> Message:
    title = escape(f"Console output of {saved.instance.name} ({saved.group}), saved {saved.at:%Y-%m-%d %H:%M} UTC", 400)
    # Escaping may make it five times as long.
    tail = html.escape(saved.output, quote=False)[-LONGEST_CONSOLE:]
    is_cut = len(tail) == LONGEST_CONSOLE
    lines = html.unescape(tail).splitlines()[is_cut:] or ["(it was empty)"]
    cut = [context("This is its end. Redis holds all of it.")] if is_cut else []
    return Message(title, [section(f"*{title}*"), *whole_code(lines), *cut])


def audit_message(cluster: str, newest_first: Sequence[AuditEntry], namespace: str = "") -> Message:
    cluster += f", namespace {namespace}" * bool(namespace)
    if not newest_first:
        return line(f"The audit trail of cluster {cluster} has nothing recent for this channel.")
    title = escape(f"The newest audit entries of cluster {cluster}, in UTC")
    rows = [section(escape(audit_line(entry), 400)) for entry in newest_first]
    return Message(title, [section(f"*{title}*"), *rows, context("`scalewhy audit` in a terminal has all, in full.")])
