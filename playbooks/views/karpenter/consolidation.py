"""What the replay, Karpenter's events and the time that has passed say together about consolidating one node."""

from datetime import datetime, timedelta

from playbooks.controllers.karpenter.consolidation import SETTLING, UNINITIALIZED, Move
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.model import Node
from playbooks.model.karpenter import NodePool
from playbooks.views.karpenter.node import KarpenterNode
from playbooks.views.node.view import NodeView

OVERDUE = timedelta(minutes=15)
_NO_SWAP = ("cheaper", "Can't remove without creating", "SpotToSpotConsolidation", "minValues", "would schedule")
_VERDICTS = ("Unconsolidatable", "DisruptionBlocked")


def free_since(view: NodeView) -> datetime | None:
    node = view.karpenter
    return node.free_since(node.reason, node.settles_at)


def is_overdue(view: NodeView) -> bool:
    free = free_since(view)
    return free is not None and view.world.now > free + OVERDUE


def is_swapped(view: NodeView) -> bool:
    """A cheaper node looks possible. If Karpenter has long been free to swap it and hasn't, that look was wrong."""
    if not isinstance(view.move, Move) or not view.move.swap.replacement or refusal_to_swap(view):
        return False
    node = view.karpenter
    if node.may_be_consolidated or not node.is_free_but_for_timers:
        return not (is_overdue(view) and node.may_be_consolidated)
    # Its budget is closed now, but may have been open since the node was ready.
    edited = node.pool.edited_at if isinstance(node.pool, NodePool) else None
    since = max(filter(None, [node.settles_at, edited])) + OVERDUE if node.settles_at else view.world.now
    return not node.allowance(node.reason).was_open_since(since)


def is_stranded(view: NodeView) -> bool:
    """For good: a pod fits on no other node, and no swap or passing state of another node changes that."""
    move = view.move
    if not isinstance(move, Move) or not isinstance(move.destinations, Stranded) or move.destinations.fault:
        return False
    return not (is_swapped(view) or move.only_room(SETTLING) or move.only_room(UNINITIALIZED))


def nodes_named(view: NodeView, names: list[str]) -> list[KarpenterNode]:
    nodes = (view.world.node(name) for name in names)
    return [KarpenterNode(view.world, node) for node in nodes if isinstance(node, Node)]


def refusal_to_swap(view: NodeView) -> str | None:
    """Karpenter's latest word, if no pod has come or gone and its pool hasn't been edited since."""
    node, latest = view.karpenter, next((each for each in reversed(view.events) if each.reason in _VERDICTS), None)
    changes = [node.quiet_since, node.pool.edited_at if isinstance(node.pool, NodePool) else None]
    if latest is None or any(time and latest.last_seen and latest.last_seen < time for time in changes):
        return None
    return latest.message if any(words in latest.message for words in _NO_SWAP) else None
