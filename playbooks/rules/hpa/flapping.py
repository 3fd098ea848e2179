import math
import re
from collections.abc import Iterator
from datetime import datetime

from playbooks.fixes.kinds.hpa_set_behavior import SetWindow
from playbooks.model.cluster import Event
from playbooks.model.keda import QUERY_KEYS
from playbooks.rules import Found, Rank, Role, Wants, demotes, rule, scopes
from playbooks.rules.hpa.stabilizing import USUAL_WINDOW
from playbooks.views.swings import swings_in
from playbooks.views.workload.view import WorkloadView

LEAST_FALL = 0.2
LONGEST_WINDOW = 3600
MOST_REPEATS = 500
_NEW_SIZE = re.compile(r"New size: (\d{1,9})")
# An average over five minutes or more, in a query's range or in a metric's name.
_LAGGING = re.compile(
    r"[\[_:a-z](?:[5-9]|\d\d+)m(?:in)?(?![a-z])|[\[_:]\d+h(?![a-z])|moving|rolling|load_?(?:avg|5|15)"
)


@rule(
    "hpa.flapping",
    applies_to=scopes.WORKLOAD,
    rank=Rank.METRIC_FAULT + 50,
    supersedes=[demotes("hpa.stabilizing", "hpa.rate-limited", "hpa.rounding", "hpa.tolerance")],
)
def flapping(view: WorkloadView) -> Iterator[Found]:
    """The count has risen and fallen by a fifth or more three times within the hour, or five times in three hours,
    going by the HPA's events or by samples.
    It is only a note once the stabilization window is longer than a swing.
    """
    if view.hpa is None or view.next_pass is None:
        return
    world, ref, window = view.world, view.world.ref(view.hpa), view.next_pass.scale_down.window
    rescales = [each for event in world.events(ref) for each in _rescales(event, world.now)]
    samples = [(each.at, each.size) for each in world.history(ref) if each.size is not None]
    swings = swings_in(rescales, world.now, LEAST_FALL) or swings_in(samples, world.now, LEAST_FALL)
    if swings is None:
        return
    facts = swings._asdict() | {"window": window, "is_short": window < USUAL_WINDOW, "lagging": _lagging(view)}
    longer = min(LONGEST_WINDOW, (math.floor(swings.longest_seconds / USUAL_WINDOW) + 1) * USUAL_WINDOW)
    role = Role.NOTE if window > swings.longest_seconds else Role.HOLDS
    yield Found(role, facts, edits=[SetWindow(longer)], wants=Wants.NEITHER)


def _rescales(event: Event, now: datetime) -> list[tuple[datetime, int]]:
    """Kubernetes folds repeats into one event, and keeps only the first and the last time."""
    size = _NEW_SIZE.search(event.message)
    if event.reason != "SuccessfulRescale" or size is None:
        return []
    last = event.last_seen or now
    step = (last - (event.first_seen or last)) / max(1, event.count - 1)
    return [(last - step * back, int(size[1])) for back in range(min(event.count, MOST_REPEATS))]


def _lagging(view: WorkloadView) -> str | None:
    names = [metric.name for metric in view.hpa.metrics if not metric.is_resource] if view.hpa else []
    triggers = view.scaled_object.spec.triggers if view.scaled_object else ()
    queried = (each for each in triggers if any(_LAGGING.search(str(each.metadata.get(key))) for key in QUERY_KEYS))
    lagging = [*filter(_LAGGING.search, names), *(f"its {each.type} query" for each in queried)]
    return lagging[0] if lagging else None
