from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from playbooks.controllers.scheduler.layout import GOES_FIRST, Obstacle, Stranded
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.node.view import NodeView

MOSTLY_IDLE = 0.25
MOST_NAMED = 3
_NOT_FOR_WORK = (
    "CriticalAddonsOnly",
    "node-role.kubernetes.io/",
    "node.kubernetes.io/",
    "ToBeDeletedBy",
    "karpenter.sh/",
)


@rule("node.no-room", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.POD_BLOCKER + 5)
def no_room(view: NodeView) -> Iterator[Found]:
    """A pod fits on no other node. That is held if a constraint keeps it from free room, if the node isn't Ready,
    or if its workloads request 25% of it or less.
    """
    stranded = view.destinations
    are_nodes_unsaved = _are_nodes_unsaved(view)
    if not isinstance(stranded, Stranded) or (are_nodes_unsaved and not stranded.fault):
        return
    by_node = {name: found for name, found in stranded.obstacles.items() if not any(map(_is_out_of_bounds, found))}
    # Nodes that are tainted for others don't count as free capacity, unless there is nothing else.
    peers = {name: found for name, found in by_node.items() if all(each.kind != "taint" for each in found)}
    going = sorted(name for name, found in by_node.items() if GOES_FIRST in found)
    others = {name: found for name, found in (peers or by_node).items() if name not in going}
    roomy = {name: found for name, found in others.items() if all(each.kind != "room" for each in found)}
    constraints = Counter(found[0].text for found in roomy.values())
    shortages = [f"{name}: {each.text}" for name, found in others.items() for each in found if each.kind == "room"]
    facts = {
        "pod": stranded.pod.path,
        "fault": stranded.fault,
        "constraints": [text for text, _ in constraints.most_common(3)],
        "roomy": sorted(roomy)[:MOST_NAMED],
        "more_roomy": max(0, len(roomy) - MOST_NAMED),
        "shortages": shortages[:2],
        "full": len(others) - len(roomy),
        "unexamined": stranded.unexamined,
        "going": going,
        "rivalry": asdict(view.rivalry) if view.rivalry else None,
        "is_ready": view.node.is_ready,
        "own_percent": round(view.utilization.own_share * 100),
    }
    if stranded.pod.metadata.deletion_timestamp:
        # The autoscaler looks for room even for a pod that is stopping.
        ends_at = stranded.pod.metadata.deletion_timestamp
        yield Found(Role.WAITS, facts, subject=view.world.ref(stranded.pod), ends_at=max(ends_at, view.world.now))
        return
    is_in_use = view.utilization.own_share > MOSTLY_IDLE and view.node.is_ready
    role = Role.EXPLAINS if is_in_use and not constraints and not are_nodes_unsaved else Role.HOLDS
    yield Found(role, facts, subject=view.world.ref(stranded.pod))


def _is_out_of_bounds(obstacle: Obstacle) -> bool:
    """A system node, or one that is going, is nobody's free capacity."""
    return obstacle.taint_key.startswith(_NOT_FOR_WORK)


def _are_nodes_unsaved(view: NodeView) -> bool:
    if not view.world.is_partial or not isinstance(view.destinations, Stranded):
        return False
    status = view.autoscaler.status if view.autoscaler else None
    counts = status.cluster_wide.health.node_counts if status else None
    known = max(counts.registered.total if counts else 0, view.group.group.capacity if view.group else 0)
    return len(view.destinations.obstacles) + view.destinations.unexamined + 1 < (known or 2)
