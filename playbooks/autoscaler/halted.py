from collections.abc import Iterator

from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.model.world import World
from playbooks.node_findings import finding
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.node.view import NodeView

STARTING_SECONDS = 900  # until then a node is only not started yet


def halted(view: NodeView, autoscaler: Autoscaler) -> Iterator[Finding]:
    """With too many unready nodes, the autoscaler does nothing at all."""
    unready, total = view.world.derived("unready nodes", lambda: _unready(view.world))
    most, percent = (
        autoscaler.flags.number("ok-total-unready-count", 3),
        autoscaler.flags.number("max-total-unready-percentage", 45),
    )
    health = autoscaler.status.cluster_wide.health if autoscaler.status else None
    counts = health.node_counts.registered if health and health.node_counts else None
    # Saved files may hold only some nodes, and the autoscaler counts some as unready that Kubernetes doesn't.
    is_counted = (
        len(unready) > most and len(unready) > total * percent / 100 and (counts is None or counts.total <= total)
    )
    if is_counted or (health and health.status == "Unhealthy"):
        count, total = (len(unready), total) if is_counted or counts is None else (counts.unready.total, counts.total)
        facts = {"unready": unready, "count": count, "total": total, "most": int(most), "percent": percent}
        yield finding(view, "autoscaler.halted", Role.HOLDS, facts, subject=autoscaler.ref)


def _unready(world: World) -> tuple[list[str], int]:
    nodes = or_empty(world.nodes())
    ages = ((node, world.now - (node.metadata.creation_timestamp or world.now)) for node in nodes if not node.is_ready)
    return sorted(node.name for node, age in ages if age.total_seconds() > STARTING_SECONDS), len(nodes)
