"""What AWS has lately said against a change of a group's size."""

from collections.abc import Iterator
from datetime import timedelta

from playbooks.views.evidence.reassurance import Objection, Reassurance, is_recent
from playbooks.views.group.view import GroupView

TRIES_AGAIN_WITHIN = timedelta(minutes=15)


def objections(answer: Reassurance[GroupView]) -> Iterator[Objection]:
    """Only its latest activity counts: a failure that another has followed is history."""
    view = answer.view
    latest = next((each for each in view.activities if not each.is_in_background), None)
    if not answer.waits or latest is None or not latest.has_failed:
        return
    at = latest.end_time or latest.start_time
    is_protection_lifted = latest.says("protected from scale-in") and not any(
        e.is_protected for e in view.group.instances
    )
    # A hook's rejection has its own rule, which knows whether the next instance will fare better.
    is_explained = latest.says("Lifecycle Action") or (latest.is_launch and view.group.surplus >= 0)
    if is_recent(view.world, at, TRIES_AGAIN_WITHIN) and not is_protection_lifted and not is_explained:
        yield Objection("AWS Auto Scaling", latest.error or latest.description, at)
