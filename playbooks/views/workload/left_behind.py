"""The nodes that a workload's last scale-in left occupied."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from playbooks.controllers.scheduler.layout import Emptied
from playbooks.model import Hpa, Unread, World, kinds
from playbooks.model.report import Finding
from playbooks.views.node.destinations import find_destinations
from playbooks.views.node.view import NodeView
from playbooks.views.workload.placement import PodPlacement
from playbooks.views.workload.removal_order import coming_counts
from playbooks.views.workload.view import WorkloadView

RECENT = timedelta(days=1)
MOST_NODES_LOOKED_AT = 24


class LeftBehind(NamedTuple):
    placement: PodPlacement
    nodes: Sequence[NodeView]
    causes: Sequence[Finding]  # the first finding of each node that has one

    @property
    def view(self) -> WorkloadView:
        return self.placement.view


def nodes_left_behind(placement: PodPlacement) -> list[NodeView]:
    """After a scale-in: the nodes that only this workload keeps, and whose pods would fit elsewhere."""
    view, world = placement.view, placement.view.world
    rescaled = came_down_at(world, view.hpa) if view.hpa else None
    if rescaled is None or world.now - rescaled > RECENT or coming_counts(view):
        return []
    if world.is_partial and isinstance(world.source.list(kinds.NODE, ""), Unread):
        return []  # whoever saved no nodes didn't ask about them
    count = len(placement.by_node)
    if not 1 < count <= MOST_NODES_LOOKED_AT or len(placement.exclusive_nodes) == count:
        return []
    chosen: list[str] = []
    for name in placement.removable:
        created, names = placement.nodes[name].metadata.creation_timestamp, [*chosen, name]
        pods = [pod for each in names for pod in placement.by_node[each]]
        is_from_before = created is None or created <= rescaled
        if is_from_before and isinstance(find_destinations(world, pods, names, Emptied.IS_REMOVED), dict):
            chosen = names
    return [NodeView(world, placement.nodes[name]) for name in chosen]


def came_down_at(world: World, hpa: Hpa) -> datetime | None:
    """The HPA's last rescale, if that is known to have been a scale-in."""
    count, time = hpa.reported_replicas, hpa.status.last_scale_time
    if time is None or count is None or count >= hpa.spec.max_replicas:
        return None
    if count <= hpa.spec.min_replicas:
        return time
    rescales = [event.message for event in world.events(world.ref(hpa)) if event.reason == "SuccessfulRescale"]
    return time if rescales and "below target" in rescales[-1] else None
