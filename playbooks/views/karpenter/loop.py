"""One pass of Karpenter's consolidation over the whole cluster, from which every node's answer is taken."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from playbooks.controllers.karpenter import budgets
from playbooks.controllers.karpenter.consolidation import SETTLING, UNINITIALIZED, Move, alone, consolidate
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.controllers.scheduler.layout import GOES_FIRST, Layout, Obstacle
from playbooks.model import Unread, World, or_empty
from playbooks.model.karpenter import POOL_LABEL
from playbooks.views.karpenter.node import KarpenterNode
from playbooks.views.node.destinations import layout_of, reading_through
from playbooks.views.node.volumes import Volumes

MOST_WAITING = 200  # pods for which room is set aside
_OF_A_START = ("node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/", "karpenter.sh/unregistered")


@dataclass(frozen=True)
class _Pass:
    layout: Layout
    moves: Mapping[str, Move]


def move_of(node: KarpenterNode) -> Move | Unread:
    """For a node that is no candidate now, what would happen once it is."""
    world, candidate = node.world, node.as_candidate
    if node.is_empty:
        return Move({})
    layout = layout_of(world)
    if isinstance(layout, Unread):
        return layout
    # What can't be read of other nodes is their own answers' gap, so it is read through a World of its own.
    is_later = node.is_free_but_for_timers and not node.may_be_consolidated
    shared = world.derived(("Karpenter's pass", is_later), lambda: _pass(world.afresh(), layout, is_later))
    return shared.moves.get(node.node.name) or alone(_as_karpenter_reads(world, shared.layout), candidate)


def _pass(world: World, layout: Layout, is_later: bool) -> _Pass:
    """The pass that it makes now, or a later one, once the timers have run and the budgets have opened."""
    nodes = [KarpenterNode(world, each) for each in or_empty(world.nodes()) if POOL_LABEL in each.metadata.labels]
    closed = {each.node.name: obstacle for each in nodes if (obstacle := _why_closed(each, is_later))}
    hosts = dict(layout.hosts)
    for name in (name for name, obstacle in closed.items() if obstacle is UNINITIALIZED):
        hosts[name] = replace(
            hosts[name], taints=tuple(e for e in hosts[name].taints if not e.key.startswith(_OF_A_START))
        )
    # Pending pods, and those of nodes that are leaving, are placed in the same simulation.
    waiting = [pod for pod in or_empty(world.pods_on("")) if pod.is_live and pod.is_work]
    waiting += (pod for each in nodes if each.is_leaving for pod in each.reschedulable if pod.is_live)
    layout = replace(_as_karpenter_reads(world, layout), hosts=hosts, closed=closed).reserving(waiting[:MOST_WAITING])
    free = [each for each in nodes if each.node.name not in closed and _is_free(each, is_later)]
    one_of_each = {each.labels[POOL_LABEL]: each for each in free}
    left = {pool: max(1, each.allowance(budgets.UNDERUTILIZED).left) for pool, each in one_of_each.items()}
    # Karpenter takes first what saves most for the least disruption, which the simulation's order by pods resembles.
    by_saving = sorted(free, key=lambda each: (-each.node.capacity_of("cpu"), _requested_cpu(each), each.node.name))
    candidates = [each.as_candidate for each in by_saving]
    return _Pass(layout, consolidate(layout, candidates, left))


def _as_karpenter_reads(world: World, layout: Layout) -> Layout:
    return replace(reading_through(world, layout), storage=Volumes(world, ignores_local=True))


def _is_free(node: KarpenterNode, is_later: bool) -> bool:
    return node.is_free_but_for_timers if is_later else node.may_be_consolidated


def _why_closed(node: KarpenterNode, is_later: bool) -> Obstacle | None:
    if node.is_leaving or (node.is_empty and _is_free(node, is_later)):
        return GOES_FIRST
    if not node.is_initialized:
        return UNINITIALIZED
    return SETTLING if not is_later and node.is_settling and node.settings.is_from(1, 14) else None


def _requested_cpu(node: KarpenterNode) -> int:
    return sum(requests_of(pod.spec)["cpu"] for pod in node.reschedulable)
