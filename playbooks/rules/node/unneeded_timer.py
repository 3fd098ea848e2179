from collections.abc import Iterator, Sequence
from datetime import timedelta

from playbooks import wording
from playbooks.model.report import Finding
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.autoscaler.cooldown import cooldown, latest_pause
from playbooks.rules.node.options import option_edit
from playbooks.views.autoscaler.loop import UNNEEDED_TAINT
from playbooks.views.autoscaler.options import DEFAULT_UNNEEDED_SECONDS
from playbooks.views.node.view import NodeView

RECHECK = timedelta(minutes=5)  # for which it remembers that a node was unremovable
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
    overdue.
    """
    if not view.is_all_read:
        return
    pause = latest_pause(view, view.autoscaler) if view.autoscaler else None
    paused_until = pause[0] if pause else None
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
    edits = [option_edit(option, wording.go_duration(DEFAULT_UNNEEDED_SECONDS))] if is_long else []
    if is_overdue:
        look = [wording.kubectl("logs", view.autoscaler.ref, "--since=10m")] if view.autoscaler else []
        yield Found(Role.HOLDS, facts, commands=look)
    else:
        yield Found(Role.WAITS, facts, edits=edits, ends_at=max(due, paused_until or now, now))
