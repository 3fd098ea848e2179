"""When a drain is refused, and when one of its evictions is."""

import pytest

from playbooks.fixes.build import build
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.registry import removal_by
from playbooks.fixes.safety.evictions import check_eviction
from playbooks.model import kinds
from playbooks.model.fix import Fix, FixRequest, Removal
from playbooks.model.kinds import Ref
from tests import manifests as m
from tests.saved import outcome
from tests.saved_groups import SavedGroup


def with_a_pod_on_each(count, **group):
    saved = SavedGroup(serving=count, flags=[], **group)
    saved.pods = [saved.pod(f"web-{at}", each) for at, each in enumerate(saved.serving)]
    return saved


def drain(saved, count=1):
    nodes = tuple(f"node-{each}" for each in saved.serving[:count])
    return build(saved.world(), FixRequest(Ref("default", kinds.NODE.name, "", nodes[0]), DrainNodes(nodes)))


@pytest.mark.parametrize(("drained", "cordoned", "is_offered"), [(1, 0, True), (2, 0, False), (1, 1, False)])
def test_no_drain_takes_a_group_below_its_minimum(drained, cordoned, is_offered):
    saved = with_a_pod_on_each(4, minimum=3)
    saved.node_of(saved.serving[-1])["spec"]["unschedulable"] = bool(cordoned)
    assert isinstance(drain(saved, drained), Fix) is is_offered


def test_a_drain_counts_each_of_its_nodes_and_pods_against_the_cap():
    saved = with_a_pod_on_each(4)
    saved.pod("extra", saved.serving[0])
    assert removal_by(saved.world(), drain(saved, 2)) == Removal(instances=2, pods=3)


def test_no_pod_is_evicted_from_a_node_that_has_been_uncordoned():
    saved = with_a_pod_on_each(2)
    saved.pods[0]["status"]["conditions"] = []  # no replacement is awaited for a pod that isn't Ready
    eviction = drain(saved).steps[-1]
    assert check_eviction(saved.world(), eviction)[1]
    saved.node_of(saved.serving[0])["spec"]["unschedulable"] = True
    assert check_eviction(saved.world(), eviction) == ("", "")


def test_memory_alone_can_make_a_node_too_busy_to_remove():
    saved = SavedGroup(serving=2, flags=[])
    saved.pod("cache", saved.serving[0], requests={"cpu": "100m", "memory": "12Gi"})
    report = saved.ask(f"node/node-{saved.serving[0]}")
    assert (outcome(report)[1], report.findings[0].facts["resource"]) == ("node.utilization", "memory")


@pytest.mark.parametrize(
    ("policy", "is_ready", "is_offered"),
    [("AlwaysAllow", False, True), ("AlwaysAllow", True, False), ("", False, False)],
)
def test_a_budget_that_always_allows_unhealthy_pods_lets_only_those_go(policy, is_ready, is_offered):
    saved = with_a_pod_on_each(2)
    saved.pods[0]["status"]["conditions"] = [m.condition("Ready", is_ready)]
    spec = {"selector": {}, "minAvailable": 2, "unhealthyPodEvictionPolicy": policy}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": m.metadata("web", "shop")}
    saved.objects.append(budget | {"spec": spec, "status": {"disruptionsAllowed": 0, "expectedPods": 2}})
    assert isinstance(drain(saved), Fix) is is_offered


def test_no_pod_is_evicted_whose_workload_cannot_be_read():
    saved = with_a_pod_on_each(2)
    saved.objects.append(m.workload("web-0", "shop", "one", kind="ReplicaSet"))
    assert not isinstance(drain(saved), Fix)
