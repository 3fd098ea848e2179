"""The search for unneeded nodes, in which each simulated removal is kept for the next. Karpenter's replay uses it too.

Upstream: cluster-autoscaler/core/scaledown/planner/planner.go. It takes the empty nodes first, then those that it
marked in an earlier loop, and the rest in an order that is chance.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from playbooks.controllers.scheduler.layout import Emptied, Layout, Moves, Obstacle, Stranded
from playbooks.model import Pod
from playbooks.model.attachments import DisruptionBudget

CORDONED = Obstacle("cordon", "the autoscaler moves no pod to a cordoned node")


@dataclass(frozen=True)
class Removable:
    """A node that is under its threshold, and whose pods may all be evicted."""

    name: str
    pods: Sequence[Pod]  # those that need another node
    budgets: Sequence[DisruptionBudget]  # of those pods, once for each pod
    is_marked: bool


@dataclass(frozen=True)
class Rivalry:
    """Nodes that could each go, but not all."""

    nodes: Sequence[str]
    going: int
    likeliest: Sequence[str] = ()  # those that go in the order that was tried first


@dataclass
class Outcome:
    layout: Layout  # once the unneeded nodes are empty
    unneeded: dict[str, dict[str, str]] = field(default_factory=dict)  # by node, its pods' destinations
    stranded: dict[str, Stranded] = field(default_factory=dict)
    queued: dict[str, DisruptionBudget] = field(default_factory=dict)  # they go later, once that budget has recovered
    rivalry: Rivalry | None = None


def simulate(layout: Layout, nodes: Sequence[Removable], afterwards: Emptied) -> Outcome:
    # Pods go to nodes that stay anyway where they can, as they would in the end after being moved again.
    names = {each.name for each in nodes}
    hosts = dict(sorted(layout.hosts.items(), key=lambda item: item[0] in names))
    layout = replace(layout, hosts=hosts)
    first = [*(each for each in nodes if not each.pods), *(each for each in nodes if each.pods and each.is_marked)]
    rest = sorted((each for each in nodes if each.pods and not each.is_marked), key=lambda each: len(each.pods))
    certain = _in_turn(Outcome(layout), first, nodes, afterwards)
    outcome = _in_turn(certain, rest, nodes, afterwards)
    losers = [each for each in rest if each.name in outcome.stranded]
    alone = {each.name: _empty(certain.layout, each, afterwards) for each in losers}
    outcome.stranded |= {name: found for name, found in alone.items() if isinstance(found, Stranded)}
    if beaten := [each for each in losers if isinstance(alone[each.name], Moves)]:
        winners = [each for each in rest if each.name not in outcome.stranded]
        other_order = _in_turn(certain, [*beaten, *winners], nodes, afterwards)
        lucky = [each for each in winners if each.name in other_order.stranded] or winners
        outcome.rivalry = Rivalry(sorted(each.name for each in (*beaten, *lucky)), len(lucky), [e.name for e in lucky])
    return outcome


def _in_turn(start: Outcome, nodes: Sequence[Removable], every: Sequence[Removable], afterwards: Emptied) -> Outcome:
    outcome = Outcome(start.layout, dict(start.unneeded), dict(start.stranded), dict(start.queued))
    spent = Counter(_key(budget) for each in every if each.name in start.unneeded for budget in each.budgets)
    deferred = []
    for node in nodes:
        used_up = (e for e in node.budgets if e.status and spent[_key(e)] >= max(1, e.status.disruptions_allowed))
        if budget := next(used_up, None):
            deferred.append((node, budget))
        elif (moves := _take(outcome, node, afterwards)) is not None:
            outcome.unneeded[node.name] = moves
            spent.update(map(_key, node.budgets))
    for node, budget in deferred:
        if _take(outcome, node, afterwards) is not None:
            outcome.queued[node.name] = budget
    return outcome


def _take(outcome: Outcome, node: Removable, afterwards: Emptied) -> dict[str, str] | None:
    moves = _empty(outcome.layout, node, afterwards)
    if isinstance(moves, Stranded):
        outcome.stranded[node.name] = moves
        return None
    outcome.layout = moves.layout
    return moves.destinations


def _empty(layout: Layout, node: Removable, afterwards: Emptied) -> Moves | Stranded:
    """Pods that earlier removals put on this node must move again."""
    arrived = (pod for pod in layout.pods.on(node.name) if pod.spec.node_name != node.name)
    return layout.empty([node.name], [*node.pods, *arrived], afterwards)


def _key(budget: DisruptionBudget) -> tuple[str, str]:
    return budget.namespace, budget.name
