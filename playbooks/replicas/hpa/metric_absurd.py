from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.readings import PodLoad
from playbooks.model.edits import SetTarget
from playbooks.model.quantity import MEBIBYTE
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.metric import MeasuredMetric

OVERFLOWED = 2**60
MOST_PERCENT = 100_000  # of a memory request: above this, or wrapped below zero, the request lost its unit
MOST_CORES = 100_000  # in thousandths: a cpu target above this lost its "m"


def metric_absurd(measured: MeasuredMetric) -> Finding | None:
    """A quantity that nobody can have meant: negative, overflowed, or without its unit."""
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
        return None
    return finding(measured.view, "hpa.metric-absurd", Role.HOLDS, measured.facts | facts, edits=[edit])


def _with_unit(measured: MeasuredMetric) -> SetTarget | None:
    """Reads 200 or 200m as 200Mi, and 2 as 2Gi: whichever lies near what the pods use."""
    metric, usage = measured.metric, measured.proposal.value
    number = metric.target // 1000 if metric.target % 1000 == 0 else metric.target
    for meant in (number * MEBIBYTE, metric.target * MEBIBYTE * 1024 // 1000):
        if usage / 2 <= meant <= usage * 50:
            return SetTarget(metric.key, "AverageValue", meant, metric.container)
    return None
