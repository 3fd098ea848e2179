"""A finding about a group, with its fixes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from playbooks import wording
from playbooks.fixes.build import build_for_group
from playbooks.model.edits import Edit
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.phrasing import phrase
from playbooks.views.group.view import GroupView


def finding(
    view: GroupView,
    code: str,
    role: Role,
    facts: dict[str, Any],
    *,
    subject: Ref | None = None,
    edits: Iterable[Edit | None] = (),
    commands: Iterable[str] = (),
    ends_at: datetime | None = None,
) -> Finding:
    group = view.group
    setting = {"name": group.name, "capacity": group.capacity, "desired": group.desired_capacity}
    built = [build_for_group(view, edit) for edit in edits if edit and role is not Role.NOTE]
    facts = {"group": group.name} | facts
    return phrase(
        view.world, code, subject or view.ref, role, facts, setting, built, commands, ends_at, region=group.region
    )


def autoscaling(view: GroupView, operation: str, **parameters: object) -> str:
    return wording.aws("autoscaling", operation, {"AutoScalingGroupName": view.group.name, **parameters})
