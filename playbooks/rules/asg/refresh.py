from collections.abc import Iterator

from playbooks.model import or_empty
from playbooks.model.aws.machines import Nodegroup
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.surplus import surplus_in_service
from playbooks.views.group.view import GroupView

REBALANCE_SECONDS = 1800


@rule("asg.refresh", applies_to=scopes.GROUP_SURPLUS, rank=Rank.UNDER_WAY)
def refresh(view: GroupView) -> Iterator[Found]:
    """An instance refresh, a node group update or a zone rebalance launches new instances before it ends old ones."""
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
        yield Found(Role.WAITS, facts)
    elif isinstance(view.nodegroup, Nodegroup) and view.nodegroup.status == "UPDATING":
        yield Found(Role.WAITS, {"cause": "update", "nodegroup": view.nodegroup.nodegroup_name})
    elif surplus_in_service(view.group):
        recent = (each for each in view.activities if view.age(each.start_time) <= REBALANCE_SECONDS)
        if began := next(
            (each for each in recent if each.is_launch and each.says("balanc", "refresh", "lifetime")), None
        ):
            yield Found(Role.WAITS, {"cause": "replacement", "reason": began.cause})
