"""One metric's proposal. Integer cuts and float order follow the controller, since they change results."""

import math
from dataclasses import dataclass, replace

from playbooks.controllers.hpa.readings import PodLoad, Total
from playbooks.model import Metric
from playbooks.model.quantity import INT64_MAX

INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class Standing:
    """Where the target stands when the controller looks."""

    current: int  # spec.replicas
    running: int  # status.replicas
    tolerance_down: float
    tolerance_up: float

    def tolerates(self, ratio: float) -> bool:
        return 1.0 - self.tolerance_down <= ratio <= 1.0 + self.tolerance_up


@dataclass(frozen=True)
class Proposal:
    metric: Metric
    replicas: int
    value: int  # as measured: percent, a pod's average, or the total
    ratio: float
    pods: int  # what the ratio is multiplied by
    unchecked: int  # the count before tolerance and the direction checks
    is_tolerated: bool
    filled_value: int | None = None  # the value once unmeasured and unready pods were given one


def propose(metric: Metric, reading: PodLoad | Total, standing: Standing) -> Proposal:
    if isinstance(reading, PodLoad):
        return _from_pods(metric, reading, standing)
    if metric.target_type == "Value":
        return _from_value(metric, reading, standing)
    return _from_shared_total(metric, reading, standing)


def highest_releasing_value(metric: Metric, reading: PodLoad | Total, standing: Standing) -> int | None:
    """The highest value at which this metric would propose fewer replicas than there are."""

    def releases(value: int) -> bool:
        return propose(metric, _at_value(metric, reading, value), standing).replicas < standing.current

    if not releases(0):
        return None
    low, high = 0, metric.target * (standing.current + standing.running + 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if releases(middle) else (low, middle)
    return low


def _at_value(metric: Metric, reading: PodLoad | Total, value: int) -> PodLoad | Total:
    if isinstance(reading, Total):
        return replace(reading, value=value)
    is_percent = metric.target_type == "Utilization"
    return replace(reading, usage=-(-value * reading.requested // 100) if is_percent else value * reading.counted)


def _from_pods(metric: Metric, load: PodLoad, standing: Standing) -> Proposal:
    value = _figure(metric, load.usage, load.requested, load.counted)
    ratio = value / metric.target
    added, assumed_usage = _stand_ins(metric, load, ratio)
    if not added and not load.unmeasured_requests:
        count, is_tolerated = _ceil32(ratio * load.counted), standing.tolerates(ratio)
        replicas = standing.current if is_tolerated else count
        return Proposal(metric, replicas, value, ratio, load.counted, count, is_tolerated)

    pods = load.counted + len(added)
    filled = _figure(metric, load.usage + assumed_usage, load.requested + sum(added), pods)
    second = filled / metric.target
    count, is_tolerated = _ceil32(second * pods), standing.tolerates(second)
    flips = ratio < 1 < second or second < 1 < ratio
    moves_against = (second < 1 and count > standing.current) or (second > 1 and count < standing.current)
    replicas = standing.current if is_tolerated or flips or moves_against else count
    return Proposal(metric, replicas, value, ratio, pods, count, is_tolerated, filled)


def _stand_ins(metric: Metric, load: PodLoad, ratio: float) -> tuple[tuple[int, ...], int]:
    """The requests of the pods that are filled in, and their assumed usage: busy on a fall, idle on a rise."""
    if ratio >= 1:
        return (load.unmeasured_requests + load.unready_requests if ratio > 1 else ()), 0
    if metric.target_type == "Utilization":
        busy = sum(request * max(100, metric.target) // 100 for request in load.unmeasured_requests)
        return load.unmeasured_requests, busy
    return load.unmeasured_requests, metric.target * len(load.unmeasured_requests)


def _figure(metric: Metric, usage: int, requested: int, pods: int) -> int:
    if metric.target_type == "Utilization":
        return (usage * 100 // requested + 2**31) % 2**32 - 2**31  # an int32, which wraps
    return usage // pods


def _from_value(metric: Metric, total: Total, standing: Standing) -> Proposal:
    ratio = float(total.value) / float(metric.target)
    pods = total.ready_pods if standing.current else 1
    count, is_tolerated = min(math.ceil(ratio * pods), INT32_MAX), standing.current > 0 and standing.tolerates(ratio)
    return Proposal(metric, standing.current if is_tolerated else count, total.value, ratio, pods, count, is_tolerated)


def _from_shared_total(metric: Metric, total: Total, standing: Standing) -> Proposal:
    # The controller takes a negative external sum for an overflow, and saturates it.
    value = float(INT64_MAX if total.value < 0 and metric.type == "External" else total.value)
    ratio = value / (float(metric.target) * standing.running) if standing.running else math.inf
    count, is_tolerated = min(math.ceil(value / float(metric.target)), INT32_MAX), standing.tolerates(ratio)
    replicas = standing.running if is_tolerated else count
    return Proposal(metric, replicas, total.value, ratio, standing.running, count, is_tolerated)


def _ceil32(count: float) -> int:
    """On amd64, Go turns a float that overflows an int32 into the lowest int32."""
    return math.ceil(count) if count <= INT32_MAX else -INT32_MAX - 1
