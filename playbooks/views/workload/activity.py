"""Whether the pods are working, by their own usage: a second opinion before capacity is cut."""

import math

from playbooks.controllers.hpa.decision import Gauge
from playbooks.controllers.hpa.proposals import Proposal
from playbooks.controllers.hpa.readings import request_of
from playbooks.model import Metric, Pod, or_empty
from playbooks.model.pods import PodMetrics
from playbooks.model.selector import EVERYTHING
from playbooks.views.workload.view import WorkloadView

REDUNDANT = 2  # no fix that we size goes below this
DRAINING_SHARE = 0.1  # of the cpu request: a terminating pod above this is still at work
# The share of its requests that a remaining pod may use, should all usage move to it.
_ROOM = (Metric("Resource", "cpu", "Utilization", 60), Metric("Resource", "memory", "Utilization", 90))
IDLE_RATIO = 0.5
# Idle is a quarter of the request or less; without a request, 50m.
_PROBES = (Metric("Resource", "cpu", "Utilization", 50), Metric("Resource", "cpu", "AverageValue", 100))


def cpu_activity(view: WorkloadView) -> Proposal | None:
    """The pods' cpu against a probe's target; None where it wasn't read."""
    reader, next_pass = view.reader, view.next_pass
    if reader is None or next_pass is None:
        return None
    return next(
        filter(None, (Gauge(probe, reader.measure(probe)).propose(next_pass.standing) for probe in _PROBES)), None
    )


def are_pods_busy(view: WorkloadView) -> bool | None:
    cpu = cpu_activity(view)
    return None if cpu is None else cpu.ratio > IDLE_RATIO


def enough_replicas(view: WorkloadView) -> int | None:
    """The count that today's usage needs; None unless every pod is ready, and all its work is measured."""
    pods = [pod for pod in view.own_pods if pod.is_live]
    if len(pods) <= REDUNDANT or not all(pod.is_ready for pod in pods):
        return None
    if any(map(_works_on_a_device, pods)):
        return None
    by_pod = _samples(view)
    needs = [REDUNDANT]
    for metric in _ROOM:
        usages = [by_pod[pod.name].usage(metric.name) if pod.name in by_pod else None for pod in pods]
        requests = [request_of(pod, metric) for pod in pods]
        if None in usages or not all(requests):
            return None
        percent = 100 * sum(filter(None, usages)) / sum(filter(None, requests))
        needs.append(math.ceil(len(pods) * percent / metric.target))
    return max(needs)


def still_working(view: WorkloadView, pods: list[Pod]) -> dict[str, bool]:
    """For each pod with a sample, whether it still uses its grace period for work."""
    usage = {name: cpu for name, sample in _samples(view).items() if (cpu := sample.usage("cpu")) is not None}

    def threshold(pod: Pod) -> float:
        return DRAINING_SHARE * (sum(each.request("cpu") or 0 for each in pod.spec.lasting_containers) or 500)

    return {pod.name: usage[pod.name] >= threshold(pod) for pod in pods if pod.name in usage}


def _works_on_a_device(pod: Pod) -> bool:
    """A busy GPU shows in neither cpu nor memory. What the VPC hands out is only the pod's network."""
    resources = (each.resources for each in pod.spec.lasting_containers)
    names = (name for each in resources for name in (*each.requests, *each.limits))
    return bool(pod.spec.resource_claims) or any("/" in e and not e.startswith("vpc.amazonaws.com/") for e in names)


def _samples(view: WorkloadView) -> dict[str, PodMetrics]:
    samples = view.world.pod_metrics(view.target.namespace, view.selector or EVERYTHING)
    return {sample.name: sample for sample in or_empty(samples)}
