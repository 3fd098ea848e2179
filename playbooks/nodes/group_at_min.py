import math
from collections.abc import Iterator

from playbooks.model.edits import Edit, SetCapacity, SetFlag
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.node_findings import finding
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView

CODE = "node.group-at-min"
REDUNDANT = 2
ONE_A_ZONE = 3  # up to here a minimum needs no excuse
LARGE = 10


def group_at_min(view: NodeView) -> Iterator[Finding]:
    """Its group is at its minimum: fine unless that is pinned, far above the need, or not the one that AWS shows."""
    if view.group is None:
        if _is_reported_at_min(view):
            yield finding(view, CODE, Role.EXPLAINS, {"group": None})
        return
    if not view.is_at_group_minimum:
        return
    group = view.group.group
    explicit = view.autoscaler.explicit_bounds(group.name) if view.autoscaler else None
    minimum, maximum = view.group.minimum, explicit[1] if explicit else group.max_size
    need = view.world.derived(f"need of {group.name}", lambda: _need(view.group)) if minimum > REDUNDANT else None
    wanted = max(need, REDUNDANT) if need is not None else minimum
    is_odd = minimum == maximum or minimum > group.min_size or (minimum >= LARGE and wanted <= minimum / 4)
    role = Role.HOLDS if wanted < minimum and is_odd else Role.EXPLAINS
    edits: list[Edit] = []
    if wanted < minimum and (role is Role.HOLDS or minimum > ONE_A_ZONE):
        edits += [SetFlag("nodes", f"{wanted}:{maximum}:{group.name}")] if explicit and explicit[0] > wanted else []
        edits += [SetCapacity("minimum", wanted)] if group.min_size > wanted else []
    facts = {
        "group": group.name,
        "minimum": minimum,
        "is_flag": minimum > group.min_size,
        "min_size": group.min_size,
        "need": need,
    }
    yield finding(view, CODE, role, facts, subject=view.group.ref, edits=edits)


def _is_reported_at_min(view: NodeView) -> bool:
    """For a group that wasn't read. EKS and eksctl put the node group's name into the group's."""
    if view.autoscaler is None:
        return False
    standings = view.autoscaler.status.node_groups if view.autoscaler.status else ()
    name = view.labels.get("eks.amazonaws.com/nodegroup") or view.labels.get("alpha.eksctl.io/nodegroup-name")
    own = [each for each in standings if name and (each.name == name or f"-{name}-" in each.name)] or standings
    are_at_min = bool(own) and all(0 < each.health.cloud_provider_target <= each.health.min_size for each in own)
    return are_at_min or bool(view.autoscaler.said("node group min size reached", view.node.name))


def _need(group: GroupView | None) -> int | None:
    """How many nodes the group's pods would fill to the default threshold."""
    views = [NodeView(group.world, node, group) for node in group.cluster.nodes.values()] if group else []
    if group is None or len(views) < group.group.desired_capacity or any(isinstance(e.pods, Unread) for e in views):
        return None
    return math.ceil(sum(view.utilization.own_share for view in views) / DEFAULT_THRESHOLD)
