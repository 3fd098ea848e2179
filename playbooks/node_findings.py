"""A finding about a node, with its fixes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from playbooks.fixes.build import build, build_for_node
from playbooks.model.edits import Edit
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.phrasing import phrase
from playbooks.views.node.view import NodeView
from playbooks.wording import AwsCommand


def finding(
    view: NodeView,
    code: str,
    role: Role,
    facts: dict[str, Any],
    *,
    subject: Ref | None = None,
    edits: Iterable[Edit | FixRequest | None] = (),
    commands: Iterable[str] = (),
    ends_at: datetime | None = None,
) -> Finding:
    """An edit is for the node, its group or its autoscaler; a request names a target of its own."""
    wanted = [each for each in edits if each and role is not Role.NOTE]
    built = [build(view.world, each) if isinstance(each, FixRequest) else build_for_node(view, each) for each in wanted]
    commands, setting = list(commands), {"name": view.node.name}
    needs_region = any(isinstance(each, AwsCommand) for each in commands)
    region = view.group.group.region if needs_region and view.group else ""
    return phrase(view.world, code, subject or view.ref, role, facts, setting, built, commands, ends_at, region=region)
