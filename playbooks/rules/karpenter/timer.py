from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from playbooks.model import Unread, or_empty
from playbooks.model.karpenter import NodePool
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.rules.karpenter.budget import last_window_end
from playbooks.rules.karpenter.do_not_disrupt import opted_out_until
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.node.view import NodeView

OVERDUE = timedelta(minutes=15)


@rule("karpenter.timer", applies_to=scopes.UNDER_KARPENTER, rank=Rank.REMOVAL_BLOCKER + 2)
def timer(view: NodeView) -> Iterator[Found]:
    """The `consolidateAfter` timer is running, from the last pod to come or go. That is held if regular jobs keep
    restarting it, or if the node is 15 minutes overdue.
    """
    if not isinstance(view.pool, NodePool) or (since := _quiet_since(view)) is None:
        return
    wait = timedelta(seconds=seconds_in(view.pool.spec.disruption.consolidate_after, 0))
    if since + wait <= view.world.now:
        return
    jobs = [e for e in or_empty(view.pods) if e.metadata.controller and e.metadata.controller.kind == "Job"]
    starts = sorted({time for pod in jobs if (time := pod.metadata.creation_timestamp)})[-3:]
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    is_restarted = (
        len(gaps) > 1 and timedelta(seconds=30) < min(gaps) <= max(gaps) < wait and view.world.now - starts[-1] < wait
    )
    facts = {
        "pool": view.pool.name,
        "setting": view.pool.spec.disruption.consolidate_after,
        "since": since,
        "every": max(gaps).total_seconds() if is_restarted else None,
        "job": max(jobs, key=lambda pod: pod.metadata.creation_timestamp or since).path if is_restarted else None,
    }
    yield Found(Role.HOLDS if is_restarted else Role.WAITS, facts, ends_at=None if is_restarted else since + wait)


@timer.also(scopes.UNDER_KARPENTER, unless=any_finding())
def due(view: NodeView) -> Iterator[Found]:
    """Nothing blocks it."""
    is_all_read = not isinstance(view.pods, Unread) and isinstance(view.destinations, dict)
    if isinstance(view.pool, NodePool) and is_all_read:
        since, wait = _quiet_since(view), seconds_in(view.pool.spec.disruption.consolidate_after, 0)
        nominated = (each.last_seen for each in view.events if "nominated" in f"{each.reason} {each.message}".lower())
        lifted = [last_window_end(view), *map(opted_out_until, view.work), *nominated]
        free = max(filter(None, [since + timedelta(seconds=wait), *lifted])) if since else None
        said = next(
            (e.message for e in reversed(view.events) if e.reason in ("Unconsolidatable", "DisruptionBlocked")), None
        )
        role = Role.HOLDS if free and view.world.now > free + OVERDUE else Role.WAITS
        yield Found(role, {"pool": view.pool.name, "free": free, "said": said})


def _quiet_since(view: NodeView) -> datetime | None:
    status = view.claim.status if view.claim else None
    return (status.last_pod_event_time or status.condition("Initialized").last_transition_time) if status else None
