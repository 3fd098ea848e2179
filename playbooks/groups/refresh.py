from collections.abc import Iterator

from playbooks.groups.findings import finding
from playbooks.groups.surplus import surplus_in_service
from playbooks.model.aws.machines import Nodegroup
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.views.group.view import GroupView

CODE = "asg.refresh"
REBALANCE_SECONDS = 1800


def refresh(view: GroupView) -> Iterator[Finding]:
    """A refresh, a node group update or a zone rebalance launches before it terminates."""
    live = next((each for each in or_empty(view.world.account.refreshes(view.group.name)) if each.is_live), None)
    if live:
        facts = {
            "cause": "refresh",
            "refresh": live.instance_refresh_id,
            "status": live.status,
            "percent": live.percentage_complete,
            "left": live.instances_to_update,
            "reason": live.status_reason,
            "warmup": live.preferences.instance_warmup,
        }
        yield finding(view, CODE, Role.WAITS, facts)
    elif isinstance(view.nodegroup, Nodegroup) and view.nodegroup.status == "UPDATING":
        yield finding(view, CODE, Role.WAITS, {"cause": "update", "nodegroup": view.nodegroup.nodegroup_name})
    elif surplus_in_service(view.group):
        recent = (each for each in view.activities if view.age(each.start_time) <= REBALANCE_SECONDS)
        if began := next(
            (each for each in recent if each.is_launch and each.says("balanc", "refresh", "lifetime")), None
        ):
            yield finding(view, CODE, Role.WAITS, {"cause": "replacement", "reason": began.cause})
