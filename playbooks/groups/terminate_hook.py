from collections.abc import Iterator

from playbooks.fixes.instances import empty_ones
from playbooks.groups.findings import finding
from playbooks.model.aws.groups import RETAINED, TERMINATE_WAIT, ids
from playbooks.model.edits import AnswerHooks, TerminateInstances
from playbooks.model.report import Finding, Role
from playbooks.views.group.hooks import Wait
from playbooks.views.group.view import GroupView

CODE = "asg.terminate-hook"


def terminate_hook(view: GroupView, only: str = "") -> Iterator[Finding]:
    """Instances wait in Terminating:Wait, or were kept when such a hook was abandoned."""
    if members := [each for each in view.group.members_in(TERMINATE_WAIT) if only in ("", each.instance_id)]:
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
        yield finding(view, CODE, role, facts, edits=edits, commands=wait.look(), ends_at=wait.ends_at)
    if retained := [name for name in ids(view.group.members_in(RETAINED)) if only in ("", name)]:
        edit = TerminateInstances(empty_ones(view, retained), RETAINED, decrement=False)
        yield finding(view, CODE, Role.HOLDS, {"is_retained": True, "instances": retained}, edits=[edit])
