"""How many replicas a recorded load needed."""

import math

from playbooks.model.past import Past

A_DAY_SECONDS = 86400


def load_needs(past: Past) -> list[int | None]:
    """By the metrics that more pods relieve, or by all where there is no such one. None without a figure."""
    bearing = [each for each in past.tracks if not each.signal.is_memory] or past.tracks
    columns = []
    for track in bearing:
        rows, spreads = zip(track.loads, track.targets, past.sizes, strict=True), track.signal.spreads
        # The controller cuts each pod's percentage to a whole number.
        cut = 0.5 if track.signal.target_type == "Utilization" else 0
        columns.append([_need(load, target, size or 0, cut, spreads) for load, target, size in rows])
    highest = [max(each) for each in zip(*columns, strict=True)] or [-1] * len(past.times)
    return [None if each < 0 else each for each in highest]


def _need(load: float | None, target: float | None, size: int, cut: float, spreads: bool) -> int:
    if load is None or not target:
        return -1
    total = load if spreads else load * size
    return max(0, math.ceil((total - cut * size) / target - 1e-9))


def needs(past: Past) -> list[int | None]:
    """With the minimum of the time."""
    pairs = zip(load_needs(past), past.minimums, strict=True)
    return [None if need is None else max(need, 1 if minimum is None else minimum) for need, minimum in pairs]


def peak_need(past: Past | None) -> int | None:
    """Only from a day or more, since less may lack the busy hours."""
    if past is None or not past.tracks:
        return None
    known = [(need, length) for need, length in zip(load_needs(past), past.lengths, strict=True) if need is not None]
    return max(need for need, _ in known) if sum(length for _, length in known) >= A_DAY_SECONDS else None
