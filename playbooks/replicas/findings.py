"""A rule's facts, put into the words of its template and given their fixes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from playbooks.fixes.build import build_in
from playbooks.model.edits import Edit
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.phrasing import phrase
from playbooks.situation.situation import Situation


def finding(
    situation: Situation,
    code: str,
    role: Role,
    facts: dict[str, Any],
    *,
    subject: Ref | None = None,
    edits: Iterable[Edit | None] = (),
    commands: Iterable[str] = (),
    ends_at: datetime | None = None,
) -> Finding:
    return phrase(
        situation.world,
        code,
        subject or default_subject(situation, code),
        role,
        facts,
        {"name": situation.target.path, "count": situation.replicas},
        [build_in(situation, edit) for edit in edits if edit],
        commands,
        ends_at,
    )


def default_subject(situation: Situation, code: str) -> Ref:
    family = code.partition(".")[0]
    owner = {"hpa": situation.hpa or situation.scaled_object, "keda": situation.scaled_object}.get(family)
    return situation.world.ref(owner) if owner else situation.workload_ref
