"""The audit trail, as both fronts show it."""

from collections.abc import Iterable

import msgspec

from bot.store.audit import AuditEntry


def audit_line(entry: AuditEntry) -> str:
    event = f"{entry.event} ({entry.state})" if entry.state and entry.event != "write" else entry.event
    plan = f"[{entry.plan[-6:]}]" if entry.plan else ""
    about = " ".join(filter(None, [plan, entry.kind, str(entry.subject or "")]))
    by, detail = f"by {entry.user}" if entry.user else "", " ".join(entry.detail.split())
    head = " ".join(filter(None, [f"{entry.at:%Y-%m-%d %H:%M:%S}", event, about, by]))
    return f"{head}: {detail}" if detail else head


def audit_json(entries: Iterable[AuditEntry]) -> str:
    return msgspec.json.format(msgspec.json.encode({"version": 1, "entries": list(entries)})).decode()
