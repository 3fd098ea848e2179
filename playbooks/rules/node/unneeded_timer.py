from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.model import Unread
from playbooks.model.report import Finding
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.autoscaler.cooldown import cooldown, latest_pause
from playbooks.rules.node.options import option_edit
from playbooks.views.autoscaler.options import DEFAULT_UNNEEDED_SECONDS
from playbooks.views.node.unneeded import Unneeded, unneeded_since
from playbooks.views.node.view import NodeView

OVERDUE = timedelta(minutes=5)
LONG_SECONDS = 1800


def _anything_but_a_pause(found: Sequence[Finding]) -> bool:
    return len(found) > len(cooldown.among(found))


@rule(
    "node.unneeded-timer",
    applies_to=scopes.UNDER_CLUSTER_AUTOSCALER,
    rank=Rank.UNDER_WAY + 4,
    unless=_anything_but_a_pause,
)
def unneeded_timer(view: NodeView) -> Iterator[Found]:
    """Nothing blocks the node's removal, so only the autoscaler's timer is left. That is held once it is 5 minutes
    overdue, going by the node's mark, the autoscaler's log or status, or an earlier look. Where nodes compete for the
    same room or for the last places above a minimum, the answer says how many go.
    """
    unneeded = unneeded_since(view, unneeded_timer.code)
    if not view.is_all_read and not (unneeded and unneeded.source == "log"):
        return
    pause = latest_pause(view, view.autoscaler) if view.autoscaler else None
    option, now = view.options.wait(is_ready=view.counts_as_ready), view.world.now
    due = _start(view, unneeded) + timedelta(seconds=option.value)
    ends_at = max(due, pause[0]) if pause else due
    rivals = view.rivals_at_minimum or view.rivalry
    facts = {
        "since": unneeded.since if unneeded else None,
        "source": unneeded.source if unneeded else None,
        "due": due,
        "seconds": option.value,
        "setting": option.name,
        "pods": None if isinstance(view.pods, Unread) else [pod.path for pod in view.work],
        "failure": next((e.message for e in reversed(view.events) if e.reason == "ScaleDownFailed"), None),
        "rivalry": asdict(rivals) if rivals else None,
        "is_at_minimum": view.rivals_at_minimum is not None,
    }
    is_long = option.value >= LONG_SECONDS and due - now > timedelta(seconds=DEFAULT_UNNEEDED_SECONDS)
    shorter = option_edit(option, wording.go_duration(DEFAULT_UNNEEDED_SECONDS))
    if now > ends_at + OVERDUE:
        look = [wording.kubectl("logs", view.autoscaler.ref, "--since=10m")] if view.autoscaler else []
        yield Found(Role.HOLDS, facts, commands=look)
    else:
        edits = [shorter] if is_long and view.counts_as_ready else []
        yield Found(Role.WAITS, facts, edits=edits, ends_at=max(ends_at, now))


def _start(view: NodeView, unneeded: Unneeded | None) -> datetime:
    """When the timer started, or the latest time at which it will."""
    flags = view.options.flags
    # It remembers for a while that a node was unremovable, and looks only once in each interval.
    lag = timedelta(
        seconds=max(flags.seconds("unremovable-node-recheck-timeout", 300), flags.seconds("scan-interval", 10))
    )
    if unneeded is None:
        return view.world.now + lag
    # The evidence outlives a restart or a failed drain, and the timer doesn't.
    restarts = [pod.running_since for pod in view.autoscaler.pods] if view.autoscaler else []
    failures = [event.last_seen for event in view.events if event.reason == "ScaleDownFailed"]
    seen = unneeded.since + lag if unneeded.source == "look" else unneeded.since
    return max(filter(None, [seen, *restarts, *failures]))
