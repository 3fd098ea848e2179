import math
from collections.abc import Iterator

from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.model import Unread
from playbooks.model.fix import Edit
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.rules.minimum import judge_minimum
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.activity import REDUNDANT


@rule(
    "node.group-at-min",
    applies_to=scopes.UNDER_CLUSTER_AUTOSCALER,
    rank=Rank.KEPT_BY_CONTROLLER + 1,
    supersedes=[demotes("asg.at-min")],
    link="group",
)
def group_at_min(view: NodeView) -> Iterator[Found]:
    """The node's group is at its minimum. That is held if the pods would fit on fewer nodes at 50%, and the minimum
    equals the maximum, is raised by `--nodes`, or is 10 or more and four times the need.
    """
    if view.group is None:
        if _is_reported_at_min(view):
            yield Found(Role.EXPLAINS, {"group": None})
        return
    if view.is_at_group_minimum:
        yield of_minimum(view, view.group, need_of(view.group))


def of_minimum(view: NodeView, group_view: GroupView, need: int | None) -> Found:
    """Whether or not the group is down to it yet."""
    group = group_view.group
    explicit = view.autoscaler.explicit_bounds(group.name) if view.autoscaler else None
    minimum, maximum = group_view.minimum, explicit[1] if explicit else group.max_size
    is_pinned = minimum == maximum or minimum > group.min_size
    role, lower = judge_minimum(minimum, need, is_pinned=is_pinned)
    edits: list[Edit] = []
    if lower and explicit and explicit[0] > lower:
        edits.append(SetFlag("nodes", f"{lower}:{maximum}:{group.name}"))
    if lower and group.min_size > lower:
        edits.append(SetCapacity("minimum", lower))
    facts = {
        "group": group.name,
        "minimum": minimum,
        "is_flag": minimum > group.min_size,
        "min_size": group.min_size,
        "need": need,
    }
    return Found(role, facts, subject=group_view.ref, edits=edits)


def _is_reported_at_min(view: NodeView) -> bool:
    """For a group that wasn't read. EKS and eksctl put the node group's name into the group's."""
    if view.autoscaler is None:
        return False
    standings = view.autoscaler.status.node_groups if view.autoscaler.status else ()
    name = view.labels.get("eks.amazonaws.com/nodegroup") or view.labels.get("alpha.eksctl.io/nodegroup-name")
    own = [each for each in standings if name and (each.name == name or f"-{name}-" in each.name)] or standings
    are_at_min = bool(own) and all(0 < each.health.cloud_provider_target <= each.health.min_size for each in own)
    return are_at_min or bool(view.autoscaler.said("node group min size reached", view.node.name))


def need_of(group: GroupView) -> int | None:
    """How many nodes the group's pods would fill to the default threshold. A low minimum needs no such check."""
    return (
        group.world.derived(f"need of {group.group.name}", lambda: _need(group)) if group.minimum > REDUNDANT else None
    )


def _need(group: GroupView) -> int | None:
    views = [NodeView(group.world, node, group) for node in group.cluster.nodes.values()]
    if len(views) < group.group.desired_capacity or any(isinstance(e.pods, Unread) for e in views):
        return None
    return math.ceil(sum(view.utilization.own_share for view in views) / DEFAULT_THRESHOLD)
