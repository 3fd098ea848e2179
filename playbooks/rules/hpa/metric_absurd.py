from collections.abc import Iterator
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.readings import PodLoad
from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.model.quantity import MEBIBYTE
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.workload.metric import MeasuredMetric

OVERFLOWED = 2**60
MOST_PERCENT = 100_000  # of a memory request: above this, or wrapped below zero, the request lost its unit
MOST_CORES = 100_000  # in thousandths: a cpu target above this lost its "m"


@rule(
    "hpa.metric-absurd",
    applies_to=scopes.METRIC_DISTORTION,
    rank=Rank.METRIC_FAULT + 2,
    supersedes=[hides(scopes.METRIC_DISTORTION, scopes.METRIC_LEVEL)],
)
def metric_absurd(measured: MeasuredMetric) -> Iterator[Found]:
    """A value, target or request is one that nobody can have meant: it is negative, has overflowed, or lacks its
    unit.
    """
    metric, value, load = measured.metric, measured.proposal.value, measured.reading
    facts: dict[str, Any]
    edit = None
    is_average = metric.target_type == "AverageValue"
    if metric.is_memory and is_average and metric.target < MEBIBYTE:
        edit = _with_unit(measured)
        facts = {"problem": "target", "meant": edit and wording.amount(metric, edit.target)}
    elif metric.is_cpu and is_average and metric.target >= MOST_CORES:
        facts = {"problem": "cores", "cores": metric.target // 1000}
    elif metric.is_memory and metric.target_type == "Utilization" and not 0 <= value < MOST_PERCENT:
        request = load.requested // load.counted if isinstance(load, PodLoad) and load.census else MEBIBYTE
        facts = {
            "problem": "request",
            "request": wording.amount(metric, request) if request < MEBIBYTE else "next to nothing",
        }
    elif value < 0 or value >= OVERFLOWED:
        facts = {"problem": "value", "is_negative": value < 0}
    else:
        return
    yield Found(Role.HOLDS, measured.facts | facts, edits=[edit])


def _with_unit(measured: MeasuredMetric) -> SetTarget | None:
    """Reads 200 or 200m as 200Mi, and 2 as 2Gi: whichever lies near what the pods use."""
    metric, usage = measured.metric, measured.proposal.value
    number = metric.target // 1000 if metric.target % 1000 == 0 else metric.target
    for meant in (number * MEBIBYTE, metric.target * MEBIBYTE * 1024 // 1000):
        if usage / 2 <= meant <= usage * 50:
            return SetTarget(metric.key, "AverageValue", meant, metric.container)
    return None
