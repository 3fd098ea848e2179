"""A rule's facts, put into the words of its template and given their fixes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from playbooks.fixes.build import build_in
from playbooks.model.edits import Edit
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.phrasing import phrase
from playbooks.views.workload.view import WorkloadView


def finding(
    view: WorkloadView,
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
        view.world,
        code,
        subject or default_subject(view, code),
        role,
        facts,
        {"name": view.target.path, "count": view.replicas},
        [build_in(view, edit) for edit in edits if edit],
        commands,
        ends_at,
    )


def default_subject(view: WorkloadView, code: str) -> Ref:
    family = code.partition(".")[0]
    owner = {"hpa": view.hpa or view.scaled_object, "keda": view.scaled_object}.get(family)
    return view.world.ref(owner) if owner else view.workload_ref
