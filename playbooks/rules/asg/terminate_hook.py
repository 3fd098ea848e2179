from collections.abc import Iterator

from playbooks.fixes.instance_calls import empty_ones
from playbooks.fixes.kinds.asg_hooks import AnswerHooks
from playbooks.fixes.kinds.asg_terminate import TerminateInstances
from playbooks.model import ids
from playbooks.model.aws.groups import RETAINED, TERMINATE_WAIT
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.hooks import Wait
from playbooks.views.group.view import Instances


@rule("asg.terminate-hook", applies_to=scopes.INSTANCES, rank=Rank.REMOVAL_BLOCKER + 4)
def terminate_hook(instances: Instances) -> Iterator[Found]:
    """Instances wait in `Terminating:Wait`, or were retained after such a wait. That is held when the wait is past
    its timeout, or when the retention policy keeps them.
    """
    view = instances.view
    if members := instances.members_in(TERMINATE_WAIT):
        wait, cluster = Wait(view, members, view.hooks(TERMINATE_WAIT)), view.cluster
        facts = wait.facts
        is_kept = view.group.retains_abandoned and facts["default"] == "ABANDON"
        is_known = cluster.is_kubernetes and not cluster.why_nodes_are_unknown
        facts |= {
            "is_retained": False,
            "will_be_kept": is_kept,
            "strangers": [name for name in ids(members) if is_known and name not in cluster.nodes],
        }
        role = Role.HOLDS if wait.is_overdue or is_kept else Role.WAITS
        edits = [AnswerHooks(empty_ones(view, ids(members)), TERMINATE_WAIT, "CONTINUE")]
        yield Found(role, facts, edits=edits, commands=wait.look(), ends_at=wait.ends_at)
    if retained := ids(instances.members_in(RETAINED)):
        edit = TerminateInstances(empty_ones(view, retained), RETAINED, decrement=False)
        yield Found(Role.HOLDS, {"is_retained": True, "instances": retained}, edits=[edit])
