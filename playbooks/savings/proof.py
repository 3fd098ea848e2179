"""Whether the nodes that a fix should free have gone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from playbooks import wording
from playbooks.judge.node import explain_node
from playbooks.model.cluster import Node
from playbooks.model.karpenter import NodePool
from playbooks.model.report import Report
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.node.view import NodeView

# For pods to restart and move, and for the autoscaler's own pauses.
SLACK, FOR_EACH_NODE, LONGEST = timedelta(minutes=20), timedelta(minutes=2), timedelta(days=1)
MOST_EXPLAINED = 3


@dataclass(frozen=True)
class Result:
    headline: str
    is_whole: bool
    staying: Sequence[Report] = ()


def time_to_go(world: World, names: Sequence[str]) -> timedelta:
    views = [NodeView(world, node) for name in names if isinstance(node := world.node(name), Node)]
    longest = timedelta(seconds=max(map(_timer_seconds, views), default=0))
    return min(LONGEST, longest + SLACK + FOR_EACH_NODE * len(names))


def result_for(world: World, names: Sequence[str], *, is_due: bool) -> Result | None:
    """None while there is nothing to tell yet."""
    nodes = [world.node(name) for name in names]
    if not is_due and any(nodes):
        return None
    if unread := next((each for each in nodes if isinstance(each, Unread)), None):
        return Result(f"Can't tell whether {wording.names(names, 3)} went: {unread.reason}.", is_whole=False)
    staying = [each for each in nodes if isinstance(each, Node)]
    gone = [name for name, node in zip(names, nodes, strict=True) if node is None]
    headline = f"{wording.plural(len(gone), 'node')} went, of {len(names)} predicted"
    reports = [explain_node(NodeView(world.afresh(), each)) for each in staying[:MOST_EXPLAINED]]
    return Result(f"{headline}: {wording.names(gone, 6)}." if gone else f"{headline}.", not staying, reports)


def _timer_seconds(view: NodeView) -> float:
    if not view.is_karpenters:
        return view.options.wait(is_ready=True).value
    pool = view.karpenter.pool
    return seconds_in(pool.spec.disruption.consolidate_after, 0) if isinstance(pool, NodePool) else 0
