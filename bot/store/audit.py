"""The audit trail's entries. Those about a plan follow from its change, and are stored in the same transaction."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.store.records import Plan, State, StepState
from playbooks.model.kinds import Ref
from playbooks.model.steps import describe

AUDIT_VERSION = 1
Event = Literal["proposed", "refused", "approved", "break-glass", "rejected", "write", "write-result", "outcome"]


class AuditEntry(Struct, frozen=True, kw_only=True):
    version: int = AUDIT_VERSION
    at: datetime
    event: Event
    cluster: str
    plan: str = ""
    kind: str = ""
    subject: Ref | None = None  # the fix's target, or for a write the object written to
    user: str = ""
    channel: str = ""
    state: str = ""
    detail: str = ""
    change: tuple[str, ...] = ()


def entry_about(plan: Plan, event: Event, at: datetime, **fields: object) -> AuditEntry:
    target = plan.fix.request.target
    known = {"cluster": target.cluster, "plan": plan.id, "kind": plan.fix.kind, "subject": target}
    return AuditEntry(at=at, event=event, channel=plan.channel, **known | fields)  # type: ignore[arg-type]


def entries_between(old: Plan | None, new: Plan) -> Iterator[AuditEntry]:
    fix, approver = new.fix, new.decided_by
    if old is None:
        yield entry_about(
            new, "proposed", new.proposed_at, user=new.proposed_by, detail=fix.summary, change=tuple(fix.change)
        )
        return
    for step, before, after in zip(new.all_steps, old.entries, new.entries, strict=True):
        if (before.state, before.is_in_doubt) != (after.state, after.is_in_doubt):
            event: Event = "write" if after.state is StepState.SENT else "write-result"
            told = {"subject": step.ref, "state": after.state, "detail": after.detail, "change": tuple(describe(step))}
            yield entry_about(new, event, after.at or new.changed_at, user=approver, **told)
    if new.state is old.state:
        return
    if new.state is State.APPROVED:
        event = "break-glass" if new.break_glass else "approved"
        yield entry_about(new, event, new.changed_at, user=approver, detail=new.break_glass)
    elif new.state is State.REJECTED:
        yield entry_about(new, "rejected", new.changed_at, user=approver)
    else:
        yield entry_about(new, "outcome", new.changed_at, state=new.state, detail=new.outcome)
