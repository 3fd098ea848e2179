"""Dated evidence of since when a node has been unneeded. Its age alone is none."""

import re
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from playbooks.model import Unread
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.autoscaler.loop import UNNEEDED_TAINT
from playbooks.views.node.view import NodeView

LONGEST_GAP = timedelta(hours=1)  # between two looks, beyond which the events between them have expired
STILL_SO = timedelta(minutes=5)
_LOGGED = re.compile(r"(?:is unneeded since .* duration|was unneeded for) ([\d.hms]+)")


class Unneeded(NamedTuple):
    since: datetime
    source: str  # mark, log, status or look


def unneeded_since(view: NodeView, timer_code: str) -> Unneeded | None:
    """The log has the autoscaler's own timer, so it comes before the mark, which outlives that timer."""
    if since := logged_since(view):
        return Unneeded(since, "log")
    if since := view.marked_at(UNNEEDED_TAINT):
        return Unneeded(since, "mark")
    arrivals = [view.node.metadata.creation_timestamp, *(pod.metadata.creation_timestamp for pod in view.work)]
    for source, since in (("status", _by_status(view)), ("look", _by_earlier_looks(view, timer_code))):
        if since and all(time <= since for time in arrivals if time):
            return Unneeded(since, source)
    return None


def logged_since(view: NodeView) -> datetime | None:
    lines = view.autoscaler.lines_about(view.node.name) if view.autoscaler else []
    for line in takewhile(lambda each: view.world.now - each.time <= STILL_SO, reversed(lines)):
        if found := _LOGGED.search(line.message):
            return line.time - timedelta(seconds=seconds_in(found[1], 0))
    return None


def _by_status(view: NodeView) -> datetime | None:
    """The status dates a group's candidates without naming them, so this must be the only one."""
    status = view.autoscaler.status if view.autoscaler else None
    standing = status.of(view.group.group.name) if status and view.group else None
    if standing is None or standing.scale_down.status != "CandidatesPresent" or view.group is None:
        return None
    siblings = {node.name for node in view.group.cluster.nodes.values()}
    is_alone = not isinstance(view.loop, Unread) and siblings & view.loop.outcome.unneeded.keys() == {view.node.name}
    # A removal ends one candidacy without ending the group's.
    began = standing.scale_down.last_transition_time
    has_shrunk = any(each.is_termination and began and each.start_time >= began for each in view.group.activities)
    return began if is_alone and not has_shrunk else None


def _by_earlier_looks(view: NodeView, timer_code: str) -> datetime | None:
    since = None
    for sample in reversed(view.world.history(view.ref)):
        if sample.code != timer_code or not timedelta() <= (since or view.world.now) - sample.at <= LONGEST_GAP:
            break
        since = sample.at
    return since
