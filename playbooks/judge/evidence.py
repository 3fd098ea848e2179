"""Reassurance needs evidence. Every answer passes through here before it may say "fine" or "waiting"."""

from collections.abc import Sequence

from playbooks.judge.findings import Base
from playbooks.judge.running import as_notes, run
from playbooks.model.report import Finding, Role
from playbooks.rules import scopes
from playbooks.views.evidence.reassurance import Reassurance


def with_doubts(view: Base, found: Sequence[Finding]) -> list[Finding]:
    """A controller's refusal, or something unmodelled, comes first, and what the replay promised becomes a note."""
    if any(each.role in (Role.HOLDS, Role.UNCLEAR) for each in found):
        return list(found)
    doubts = run(scopes.REASSURANCE, Reassurance(view, found))
    return [*doubts, *as_notes(found)] if doubts else list(found)
