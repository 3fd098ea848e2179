from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import pairwise

from playbooks.controllers.karpenter.consolidation import SETTLING, Move
from playbooks.model import Unread, kinds, or_empty
from playbooks.model.karpenter import NodePool
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.karpenter.consolidation import OVERDUE, free_since, is_swapped, nodes_named
from playbooks.views.node.view import NodeView


@rule("karpenter.timer", applies_to=scopes.UNDER_KARPENTER, rank=Rank.REMOVAL_BLOCKER + 2)
def timer(view: NodeView) -> Iterator[Found]:
    """The `consolidateAfter` timer is running, from the last pod to come or go. That is held if regular jobs keep
    restarting it, or if the node is 15 minutes overdue.
    """
    node = view.karpenter
    pool, since = node.pool, node.quiet_since
    if not isinstance(pool, NodePool) or since is None or node.settles_at is None or not node.is_settling:
        return
    wait = node.settles_at - since
    end = replace(node.allowance(node.reason), disrupted=0, now=node.settles_at).opens_at or node.settles_at
    jobs = [e for e in or_empty(view.pods) if e.metadata.controller and e.metadata.controller.kind == "Job"]
    starts = sorted({time for pod in jobs if (time := pod.metadata.creation_timestamp)})[-3:]
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    is_restarted = (
        len(gaps) > 1 and timedelta(seconds=30) < min(gaps) <= max(gaps) < wait and view.world.now - starts[-1] < wait
    )
    facts = {
        "pool": pool.name,
        "setting": pool.spec.disruption.consolidate_after,
        "since": since,
        "every": max(gaps).total_seconds() if is_restarted else None,
        "job": max(jobs, key=lambda pod: pod.metadata.creation_timestamp or since).path if is_restarted else None,
    }
    yield Found(Role.HOLDS if is_restarted else Role.WAITS, facts, ends_at=None if is_restarted else end)


@timer.also(scopes.UNDER_KARPENTER, template="karpenter/timer_elsewhere.jinja")
def of_the_only_room(view: NodeView) -> Iterator[Found]:
    """From 1.14, Karpenter moves no pod to a node whose own timer is running."""
    names = view.move.only_room(SETTLING) if isinstance(view.move, Move) else []
    if names and not view.karpenter.is_settling and not is_swapped(view):
        ends = (each.settles_at for each in nodes_named(view, names))
        yield Found(Role.WAITS, {"nodes": names}, ends_at=min(filter(None, ends), default=None))


@timer.also(scopes.UNDER_KARPENTER, unless=any_finding())
def due(view: NodeView) -> Iterator[Found]:
    """Nothing blocks it."""
    pool, move = view.karpenter.pool, view.move
    if not isinstance(pool, NodePool) or not isinstance(move, Move) or isinstance(view.pods, Unread):
        return
    # A disruption budget that couldn't be read may be what keeps it.
    has_failed = any(each.is_failure and each.source == kinds.BUDGET.resource for each in view.world.unread)
    if has_failed or not (isinstance(view.destinations, dict) or is_swapped(view)):
        return
    verdicts = (
        each.message for each in reversed(view.events) if each.reason in ("Unconsolidatable", "DisruptionBlocked")
    )
    facts = {
        "pool": pool.name,
        "free": free_since(view),
        "said": next(verdicts, None),
        "is_empty": view.karpenter.is_empty,
        "replacement": move.swap.replacement,
        "partners": [name for name in move.partners if name != view.node.name],
        "rivalry": asdict(move.rivalry) if move.rivalry else None,
    }
    # Its budget lets only so many go at a time, so a node may be due for long while others are ahead of it.
    free = free_since(view)
    is_late = free is not None and view.world.now > free + OVERDUE + view.karpenter.patience
    yield Found(Role.HOLDS if is_late else Role.WAITS, facts)
