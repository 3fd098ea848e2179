from collections.abc import Iterator

from playbooks.model import World, or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.node.view import NodeView

STARTING_SECONDS = 900  # until then a node is only not started yet


@rule("autoscaler.halted", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.CONTROLLER_STOPPED + 3)
def halted(view: NodeView) -> Iterator[Found]:
    """So many nodes are unready that Cluster Autoscaler does nothing at all."""
    if (autoscaler := view.autoscaler) is None:
        return
    starting = autoscaler.flags.seconds("max-node-startup-time", STARTING_SECONDS)
    unready, total = view.world.derived("unready nodes", lambda: _unready(view.world, starting))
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
        yield Found(Role.HOLDS, facts, subject=autoscaler.ref)


def _unready(world: World, starting: int) -> tuple[list[str], int]:
    nodes = or_empty(world.nodes())
    ages = ((node, world.now - (node.metadata.creation_timestamp or world.now)) for node in nodes if not node.is_ready)
    return sorted(node.name for node, age in ages if age.total_seconds() > starting), len(nodes)
