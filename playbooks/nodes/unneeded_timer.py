from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.views.autoscaler.options import DEFAULT_UNNEEDED_SECONDS
from playbooks.views.node.view import UNNEEDED_TAINT, NodeView

RECHECK = timedelta(minutes=5)  # for which it remembers that a node was unremovable
OVERDUE = timedelta(minutes=5)
LONG_SECONDS = 1800


def unneeded_timer(view: NodeView, paused_until: datetime | None) -> Iterator[Finding]:
    """Nothing blocks it, so only the autoscaler's timer is left, whether or not the node is marked yet."""
    option, now = view.options.wait(is_ready=view.counts_as_ready), view.world.now
    since = view.marked_at(UNNEEDED_TAINT)
    # The mark outlives a restart or a failed drain, and the timer doesn't.
    restarts = [pod.running_since for pod in view.autoscaler.pods] if view.autoscaler else []
    failures = [event.last_seen for event in view.events if event.reason == "ScaleDownFailed"]
    start = max(filter(None, [since, *restarts, *failures])) if since else now + RECHECK
    due = start + timedelta(seconds=option.value)
    is_overdue = since is not None and now > max(due, paused_until or due) + OVERDUE
    facts = {
        "since": since,
        "due": due,
        "seconds": option.value,
        "setting": option.name,
        "pods": [pod.path for pod in view.work],
        "failure": next((e.message for e in reversed(view.events) if e.reason == "ScaleDownFailed"), None),
    }
    is_long = (
        view.counts_as_ready
        and option.value >= LONG_SECONDS
        and due - now > timedelta(seconds=DEFAULT_UNNEEDED_SECONDS)
    )
    edits = [option.set_to(wording.go_duration(DEFAULT_UNNEEDED_SECONDS))] if is_long else []
    if is_overdue:
        look = [wording.kubectl("logs", view.autoscaler.ref, "--since=10m")] if view.autoscaler else []
        yield finding(view, "node.unneeded-timer", Role.HOLDS, facts, commands=look)
    else:
        yield finding(
            view, "node.unneeded-timer", Role.WAITS, facts, edits=edits, ends_at=max(due, paused_until or now, now)
        )
