"""Incidents staged on the control plane."""

from tests import manifests as m
from tests.lab.processes import wait_for


def settle(plane, workload):
    """Wait until the workload has exactly its count of ready pods."""

    def is_settled():
        found = plane.get(workload)
        status = found.get("status", {})
        return status.get("readyReplicas", 0) == status.get("replicas", 0) == found["spec"]["replicas"]

    wait_for(is_settled)


def reasons(plane, hpa):
    return {each["reason"] for each in plane.get(hpa).get("status", {}).get("conditions", [])}


def stage(plane, workload, hpa, usage, until="ValidMetricFound"):
    """Ready pods that each use `usage`, and an HPA whose status shows the reason `until`."""
    plane.metrics.usage[workload["metadata"]["namespace"]] = usage if callable(usage) else lambda *_: usage
    plane.apply(workload)
    settle(plane, workload)
    plane.apply(hpa)
    wait_for(lambda: until in reasons(plane, hpa))


def three_replicas_for_days(plane, namespace):
    """A minimum of 2, with memory at 61% and cpu at 14% of targets of 80%."""
    deployment = m.workload("checkout", namespace, 3)
    hpa = m.hpa(deployment, m.resource("cpu", 80), m.resource("memory", 80))
    stage(plane, deployment, hpa, {"cpu": "14m", "memory": "157Mi"})
    return deployment, hpa
