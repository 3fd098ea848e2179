from collections.abc import Iterator

from playbooks.fixes.instances import empty_ones
from playbooks.groups.findings import autoscaling, finding
from playbooks.model.aws.groups import STANDBY, ids
from playbooks.model.edits import TerminateInstances
from playbooks.model.report import Finding, Role
from playbooks.views.group.view import GroupView


def standby(view: GroupView, only: str = "") -> Iterator[Finding]:
    """An instance in Standby keeps running, outside scale-in. Someone put it there, so only a teardown ends it."""
    names = [name for name in ids(view.group.members_in(*STANDBY)) if only in ("", name)]
    if not names:
        return
    moves = [each.start_time for each in view.activities if each.instance_id in names and each.says("standby")]
    facts = {"instances": names, "since": max(moves, default=None)}
    edit = TerminateInstances(empty_ones(view, names), "Standby", decrement=False)
    may_return = not view.group.is_torn_down and not view.group.operator.principal
    commands = [autoscaling(view, "ExitStandby", InstanceIds=names)] if may_return else []
    edits = [edit] if view.group.is_torn_down else []
    yield finding(view, "asg.standby", Role.HOLDS, facts, edits=edits, commands=commands)
