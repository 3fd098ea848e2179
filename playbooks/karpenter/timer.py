from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from playbooks.karpenter.budget import last_window_end
from playbooks.karpenter.do_not_disrupt import opted_out_until
from playbooks.model.karpenter import NodePool
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.node_findings import finding
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.node.view import NodeView

CODE = "karpenter.timer"
OVERDUE = timedelta(minutes=15)


def timer(view: NodeView) -> Iterator[Finding]:
    """consolidateAfter runs from the last pod to come or go, so regular jobs can restart it for ever."""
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
    yield finding(
        view, CODE, Role.HOLDS if is_restarted else Role.WAITS, facts, ends_at=None if is_restarted else since + wait
    )


def due(view: NodeView) -> Iterator[Finding]:
    """Nothing blocks it."""
    if isinstance(view.pool, NodePool):
        since, wait = _quiet_since(view), seconds_in(view.pool.spec.disruption.consolidate_after, 0)
        nominated = (each.last_seen for each in view.events if "nominated" in f"{each.reason} {each.message}".lower())
        lifted = [last_window_end(view), *map(opted_out_until, view.work), *nominated]
        free = max(filter(None, [since + timedelta(seconds=wait), *lifted])) if since else None
        said = next(
            (e.message for e in reversed(view.events) if e.reason in ("Unconsolidatable", "DisruptionBlocked")), None
        )
        role = Role.HOLDS if free and view.world.now > free + OVERDUE else Role.WAITS
        yield finding(view, CODE, role, {"pool": view.pool.name, "free": free, "said": said})


def _quiet_since(view: NodeView) -> datetime | None:
    status = view.claim.status if view.claim else None
    return (status.last_pod_event_time or status.condition("Initialized").last_transition_time) if status else None
