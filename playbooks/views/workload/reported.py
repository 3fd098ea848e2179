"""What the HPA's own status says about a metric: the fallback where its values could not be read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from playbooks.controllers.hpa.readings import Census, Failure, Fault, PodLoad, Reading, Total, request_of
from playbooks.model import Hpa, Metric, Pod
from playbooks.model.metrics import Figures
from playbooks.model.quantity import INT64_MAX

_NOMINAL_REQUEST = 100_000


def reported_figures(hpa: Hpa, metric: Metric) -> Figures | None:
    sources = (entry.source for entry in hpa.status.current_metrics if metric.is_reported_by(entry))
    return next((source.current for source in sources if source), None)


def is_about(metric: Metric, message: str) -> bool:
    pattern = rf"get {re.escape(metric.name)} " if metric.is_resource else rf"[ /]{re.escape(metric.name)}(?![\w.-])"
    return re.search(pattern, message) is not None


def reported_failure(hpa: Hpa, metric: Metric) -> Failure | None:
    active = hpa.status.condition("ScalingActive")
    is_alone = sum(each.type == metric.type for each in hpa.metrics) == 1
    if active.reason == f"FailedGet{metric.type}Metric" and (is_alone or is_about(metric, active.message)):
        message = active.message.removeprefix("the HPA was unable to compute the replica count: ")
        return Failure(message, Fault.MISSING_REQUEST if "missing request for" in message else Fault.NO_VALUE)
    # Only the first failure reaches the condition, and none while the other metrics keep the count.
    slots, metrics = hpa.status.current_metrics, hpa.metrics
    has_empty_slot = len(slots) == len(metrics) and slots[metrics.index(metric)].source is None
    if has_empty_slot and reported_figures(hpa, metric) is None:
        return Failure("the HPA's status has no value for it")
    return None


def reported_reading(hpa: Hpa, metric: Metric, pods: Sequence[Pod] | None, current: int, ready: int) -> Reading:
    figures = reported_figures(hpa, metric)
    if figures is None:
        return None
    if metric.target_type == "Value":
        return Total(figures.value.milli, ready) if figures.value else None
    average = figures.average_value.milli if figures.average_value else None
    # The figures are averages over the pods of that pass, which may have rescaled since.
    then = hpa.status.current_replicas or current
    if not metric.is_per_pod:
        return None if average is None else Total(_total_behind(average, max(1, then), metric.target), ready)
    value = figures.average_utilization if metric.target_type == "Utilization" else average
    if value is None:
        return None
    if pods is None:
        load = _uniform_load(metric, value, max(1, then))
        return replace(load, counted=current, requested=load.requested * current // then) if current else load
    census = _census_by_phase(pods)
    if not census.counted:
        return None

    def requests(group: list[Pod]) -> tuple[int, ...]:
        return tuple(request_of(pod, metric) or 0 for pod in group)

    load = _uniform_load(metric, value, len(census.counted), sum(requests(census.counted)))
    return replace(
        load, unready_requests=requests(census.unready), unmeasured_requests=requests(census.unmeasured), census=census
    )


def _uniform_load(metric: Metric, value: int, pods: int, requested: int = 0) -> PodLoad:
    if metric.target_type != "Utilization":
        return PodLoad(pods, value * pods, 0)
    requested = requested or _NOMINAL_REQUEST * pods
    return PodLoad(pods, -(-value * requested // 100), requested)


def _census_by_phase(pods: Sequence[Pod]) -> Census:
    census = Census()
    groups = {"Pending": census.unready, "Succeeded": census.unmeasured, "Failed": census.ignored}
    for pod in pods:
        (census.ignored if pod.is_terminating else groups.get(pod.status.phase, census.counted)).append(pod)
    return census


def _total_behind(average: int, pods: int, target: int) -> int:
    """The status rounds the average up, so a total that is an exact multiple of the target must stay one."""
    highest = min(average * pods, INT64_MAX)
    multiple = highest // target * target
    return multiple if multiple > highest - pods else highest
