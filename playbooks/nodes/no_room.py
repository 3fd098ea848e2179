from collections import Counter
from collections.abc import Iterator

from playbooks.fleet.node_view import NodeView
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.replay.layout import Stranded

MOSTLY_IDLE = 0.25


def no_room(view: NodeView) -> Iterator[Finding]:
    """A pod fits on no other node: fine if the cluster is full, held if the node idles or a constraint is why."""
    stranded = view.homes
    if not isinstance(stranded, Stranded) or _are_nodes_unsaved(view):
        return
    by_node = stranded.obstacles
    # Nodes that the pod was never meant for don't count as free capacity, unless there are no others.
    peers = {name: found for name, found in by_node.items() if all(e.kind not in ("selector", "taint") for e in found)}
    roomy = {name: found for name, found in (peers or by_node).items() if all(each.kind != "room" for each in found)}
    constraints = Counter(found[0].text for found in roomy.values())
    shortages = [
        f"{name}: {each.text}" for name, found in (peers or by_node).items() for each in found if each.kind == "room"
    ]
    facts = {
        "pod": stranded.pod.path,
        "constraints": [text for text, _ in constraints.most_common(3)],
        "roomy": sorted(roomy),
        "shortages": shortages[:2],
        "full": len(peers or by_node) - len(roomy),
        "own_percent": round(view.utilization.own_share * 100),
    }
    role = Role.HOLDS if constraints or view.utilization.own_share <= MOSTLY_IDLE else Role.EXPLAINS
    yield finding(view, "node.no-room", role, facts, subject=view.world.ref(stranded.pod))


def _are_nodes_unsaved(view: NodeView) -> bool:
    if not view.world.is_partial or not isinstance(view.homes, Stranded):
        return False
    status = view.autoscaler.status if view.autoscaler else None
    counts = status.cluster_wide.health.node_counts if status else None
    known = max(counts.registered.total if counts else 0, view.group.group.capacity if view.group else 0)
    return len(view.homes.obstacles) + 1 < (known or 2)
