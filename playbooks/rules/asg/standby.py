from collections.abc import Iterator

from playbooks.fixes.instance_calls import empty_ones
from playbooks.fixes.kinds.asg_terminate import TerminateInstances
from playbooks.model import ids
from playbooks.model.aws.groups import STANDBY
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.view import Instances


@rule("asg.standby", applies_to=scopes.INSTANCES, rank=Rank.REMOVAL_BLOCKER + 8)
def standby(instances: Instances) -> Iterator[Found]:
    """Instances are in Standby, where they keep running and no scale-in takes them."""
    view, names = instances.view, ids(instances.members_in(*STANDBY))
    if not names:
        return
    moves = [each.start_time for each in view.activities if each.instance_id in names and each.says("standby")]
    facts = {"instances": names, "since": max(moves, default=None)}
    edit = TerminateInstances(empty_ones(view, names), "Standby", decrement=False)
    may_return = not view.group.is_torn_down and not view.group.operator.principal
    commands = [autoscaling(view, "ExitStandby", InstanceIds=names)] if may_return else []
    edits = [edit] if view.group.is_torn_down else []
    yield Found(Role.HOLDS, facts, edits=edits, commands=commands)
