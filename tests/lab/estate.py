"""A lab cluster on which two changes would free two nodes."""

from contextlib import ExitStack, contextmanager

from tests import manifests as m
from tests.lab.incidents import settle
from tests.lab.processes import wait_for
from tests.saved_estate import PINNED, TYPE

OWN = {"key": "lab/estate", "effect": "NoSchedule"}
NODES = ("estate-busy", "estate-a", "estate-b")


@contextmanager
def two_nodes_held(plane, aws, namespace):
    """A template's eviction mark holds the second node, and a budget the third."""
    group = aws.add_group("estate", desired=3, instance_type="m6i.xlarge", tags=m.discovery_tags("lab"))
    aws.advance(60)
    labels = {"pool": "estate", TYPE: "m6i.xlarge"}
    nodes = [m.node(name, instance, labels, [OWN]) for name, instance in zip(NODES, group.states(), strict=True)]
    workloads = [
        _workload("base", namespace, 1, "2500m"),
        _workload("cache", namespace, 2, "200m"),
        _workload("api", namespace, 2, "200m"),
    ]
    workloads[1]["spec"]["template"]["metadata"]["annotations"] = PINNED
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": m.metadata("api", namespace)}
    budget["spec"] = {"selector": {"matchLabels": {"app": "api"}}, "minAvailable": 2}
    with ExitStack() as stack:
        for node, workload in zip(nodes, workloads, strict=True):
            stack.enter_context(plane.holding(node, workload))
            settle(plane, workload)
            plane.patch(node, {"spec": {"unschedulable": True}})  # so that the next workload gets the next node
        for node in nodes:
            plane.patch(node, {"spec": {"unschedulable": None}})
        stack.enter_context(plane.holding(budget))
        wait_for(lambda: plane.get(budget).get("status", {}).get("currentHealthy") == 2)
        yield nodes, workloads


def _workload(name, namespace, replicas, cpu):
    workload = m.workload(name, namespace, replicas, m.container(cpu=cpu))
    workload["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "estate"}, "tolerations": [OWN]}
    return workload
