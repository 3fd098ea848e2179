"""What the HPA controller makes of pods and their samples before any arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from playbooks.model import Metric, Pod

CPU_INITIALIZATION = timedelta(minutes=5)
INITIAL_READINESS_DELAY = timedelta(seconds=30)


@dataclass(frozen=True)
class Sample:
    value: int
    window_start: datetime | None = None


@dataclass(frozen=True)
class Census:
    counted: list[Pod] = field(default_factory=list)
    unready: list[Pod] = field(default_factory=list)
    unmeasured: list[Pod] = field(default_factory=list)
    ignored: list[Pod] = field(default_factory=list)


@dataclass(frozen=True)
class PodLoad:
    """A per-pod metric. Requests are all zero unless the target is a utilization."""

    counted: int
    usage: int
    requested: int
    unready_requests: tuple[int, ...] = ()
    unmeasured_requests: tuple[int, ...] = ()
    census: Census | None = None


@dataclass(frozen=True)
class Total:
    """An Object or External metric."""

    value: int
    ready_pods: int


class Fault(Enum):
    NO_VALUE = auto()  # may be an outage that passes
    MISSING_REQUEST = auto()
    NO_SUCH_CONTAINER = auto()
    MISTYPED_TARGET = auto()


@dataclass(frozen=True)
class Failure:
    message: str
    fault: Fault = Fault.NO_VALUE


# None: the controller may know the value, but we don't.
Reading = PodLoad | Total | Failure | None


def take_census(metric: Metric, pods: Sequence[Pod], samples: Mapping[str, Sample], now: datetime) -> Census:
    census = Census()
    for pod in pods:
        if pod.is_terminating or pod.status.phase == "Failed":
            census.ignored.append(pod)
        elif pod.status.phase == "Pending":
            census.unready.append(pod)
        elif pod.name not in samples:
            census.unmeasured.append(pod)
        elif metric.is_cpu and _is_warming_up(pod, samples[pod.name], now):
            census.unready.append(pod)
        else:
            census.counted.append(pod)
    return census


def read_pods(metric: Metric, pods: Sequence[Pod], samples: Mapping[str, Sample], now: datetime) -> PodLoad | Failure:
    if failure := structural_failure(metric, pods):
        return failure
    census = take_census(metric, pods, samples, now)
    if not census.counted:
        return Failure("no ready pod has a value for it" if pods else "the target's selector matches no pods")

    def requests(group: list[Pod]) -> tuple[int, ...]:
        return tuple(request_of(pod, metric) or 0 if metric.target_type == "Utilization" else 0 for pod in group)

    usage, requested = sum(samples[pod.name].value for pod in census.counted), sum(requests(census.counted))
    if metric.target_type == "Utilization" and not requested:
        return Failure(f"the pods request no {metric.name} at all", Fault.MISSING_REQUEST)
    return PodLoad(len(census.counted), usage, requested, requests(census.unready), requests(census.unmeasured), census)


def target_failure(metric: Metric) -> Failure | None:
    """As computeStatusForObjectMetric, which wants the figure that the target's type names."""
    if not metric.mistyped_as:
        return None
    figure = "value" if metric.target_type == "Value" else "averageValue"
    message = f"its target has type {metric.mistyped_as}, but its {figure} needs type {metric.target_type}"
    return Failure(message, Fault.MISTYPED_TARGET)


def structural_failure(metric: Metric, pods: Sequence[Pod]) -> Failure | None:
    """A failure that the pods' specs decide, whatever their samples say."""
    present = {container.name for pod in pods for container in pod.spec.lasting_containers}
    if pods and metric.container and metric.container not in present:
        return Failure(f"no pod has a container named {metric.container}", Fault.NO_SUCH_CONTAINER)
    # Requests are read from every selected pod, even the ones that are otherwise ignored.
    if metric.target_type == "Utilization" and (pod := next((p for p in pods if request_of(p, metric) is None), None)):
        return Failure(f"missing request for {metric.name} in Pod {pod.name}", Fault.MISSING_REQUEST)
    return None


def request_of(pod: Pod, metric: Metric) -> int | None:
    spec, resource = pod.spec, metric.name
    if len(spec.containers) == 1 and not (spec.init_containers or spec.resources.requests or metric.container):
        return spec.containers[0].request(resource)
    requests = [each.request(resource) for each in spec.lasting_containers if metric.container in ("", each.name)]
    total = sum(request or 0 for request in requests)
    if metric.container or not spec.resources.requests:
        return None if None in requests else total
    pod_level, overhead = spec.resources.requests.get(resource), spec.overhead.get(resource)
    if pod_level is None and all(request is None for request in requests):
        return None
    return (pod_level.milli if pod_level else total) + (overhead.milli if overhead else 0)


def _is_warming_up(pod: Pod, sample: Sample, now: datetime) -> bool:
    started = pod.status.start_time
    ready = next((condition for condition in pod.status.conditions if condition.type == "Ready"), None)
    if ready is None or started is None:
        return True
    changed = ready.last_transition_time or started
    if started + CPU_INITIALIZATION > now:
        return ready.is_false or (sample.window_start is not None and sample.window_start < changed)
    return ready.is_false and started + INITIAL_READINESS_DELAY > changed
