"""What the fixes to templates, budgets and NodePools refuse."""

import pytest

from playbooks.fixes.build import build
from playbooks.fixes.kinds.undo import Undo
from playbooks.fixes.registry import removal_by
from playbooks.model import kinds
from playbooks.model.fix import FixRequest, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.steps import OUR_LABELS, DeleteBudget
from tests import manifests as m
from tests.saved import change, codes, offers
from tests.saved_estate import PINNED, Estate
from tests.saved_pools import Fleet, types


@pytest.fixture
def estate():
    estate = Estate("small", "small")
    estate.deploy("base", 2100, 0)
    return estate


def answer(estate):
    return estate.ask(f"node/node-{estate.serving[1]}")


def test_todays_pods_of_one_workload_take_one_approval_and_the_template_another(estate):
    estate.deploy("cache", 100, 1, 1, 1, marks=PINNED)
    lasting, todays = answer(estate).fixes
    assert (lasting.kind, len(lasting.steps), lasting.is_reversible) == ("workload.allow-eviction", 1, True)
    assert (todays.kind, len(todays.steps)) == ("pod.allow-eviction", 3)
    assert removal_by(estate.world(), lasting).instances == 1


@pytest.mark.parametrize(
    ("kind", "spec"),
    [("StatefulSet", {}), ("Deployment", {"paused": True}), ("Deployment", {"strategy": {"type": "Recreate"}})],
)
def test_no_template_is_marked_where_the_restart_would_harm_or_not_happen(estate, kind, spec):
    estate.deploy("cache", 100, 1, marks=PINNED, kind=kind)["spec"] |= spec
    assert offers(answer(estate)) == ["pod.allow-eviction"]


@pytest.mark.parametrize(
    ("strategy", "restarts"),
    [
        ({"type": "OnDelete"}, False),
        ({"rollingUpdate": {"partition": 2}}, False),
        ({"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}, True),
    ],
)
def test_a_stateful_sets_template_is_marked_only_where_every_pod_restarts(estate, strategy, restarts):
    estate.deploy("db", 100, 0, 1, 0, marks=PINNED, kind="StatefulSet")["spec"]["updateStrategy"] = strategy
    assert ("workload.allow-eviction" in offers(answer(estate))) is restarts


def test_a_budget_never_comes_to_allow_the_eviction_of_an_only_pod(estate):
    api = estate.deploy("api", 100, 0, 1, 1)
    estate.guard("api", 3)
    assert change(answer(estate).fixes[0])[1:] == ["spec.maxUnavailable: 0 → 1"]
    estate.objects.append(m.hpa(api, m.resource("cpu", 100), minimum=1))
    assert change(answer(estate).fixes[0])[1:] == [
        "spec.minAvailable: (not set) → 2",
        "spec.maxUnavailable: 0 → (removed)",
    ]
    assert "2" in answer(estate).fixes[0].risk  # a fixed count lets more go at once as the workload grows


def one_pod(estate):
    estate.deploy("api", 100, 1)
    estate.guard("api", 1)


def one_pod_of_each_of_two_workloads(estate):
    for name in ("api", "admin"):
        estate.deploy(name, 100, 1)
    estate.guard("api", 2)["spec"]["selector"] = {
        "matchExpressions": [{"key": "app", "operator": "In", "values": ["api", "admin"]}]
    }


def with_metadata(**metadata):
    return lambda estate: (estate.deploy("api", 100, 0, 1), estate.guard("api", 2, **metadata))


def an_unready_pod(estate):
    estate.deploy("api", 100, 0, 1)
    estate.guard("api", 2, 3)


def a_second_budget(estate):
    with_metadata()(estate)
    estate.guard("api", 2)["metadata"]["name"] = "another"


def a_node_that_stays_anyway(estate):
    estate.deploy("api", 950, 0, 1)
    estate.deploy("more", 900, 0)
    estate.guard("api", 2)


@pytest.mark.parametrize(
    "stage",
    [
        one_pod,
        one_pod_of_each_of_two_workloads,
        an_unready_pod,
        a_second_budget,
        a_node_that_stays_anyway,
        with_metadata(ownerReferences=[{"kind": "Cluster", "name": "db"}]),
        with_metadata(labels={"app.kubernetes.io/managed-by": "strimzi-cluster-operator"}),
    ],
)
def test_a_budget_is_left_alone(estate, stage):
    stage(estate)
    report = answer(estate)
    assert ("node.pdb" in codes(report), offers(report)) == (True, [])


@pytest.mark.parametrize(("nodes", "is_offered"), [((0, 1), True), ((1,), False)])
def test_only_a_system_workload_with_a_second_pod_gets_a_budget(estate, nodes, is_offered):
    estate.deploy("dns", 100, *nodes, namespace="kube-system")
    assert ("pdb.create" in offers(answer(estate))) is is_offered


def test_undo_deletes_no_budget_that_someone_has_changed(estate):
    budget = estate.guard("api", 2, labels=OUR_LABELS, uid="u1")
    ref = Ref("default", kinds.BUDGET.name, "shop", "api")
    request = FixRequest(ref, Undo("pdb.create", "", (DeleteBudget(ref, dict(budget["spec"])),)))
    assert build(estate.world(), request).steps[0].uid == "u1"
    for changed in (
        {"spec": budget["spec"] | {"maxUnavailable": 2}},
        {"spec": request.edit.steps[0].spec, "metadata": m.metadata("api", "shop")},
    ):
        budget |= changed
        assert isinstance(build(estate.world(), request), Refusal)


def test_a_pool_is_opened_only_where_a_node_would_go_and_its_freezes_stay():
    budgets = [{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}, {"nodes": "0"}]
    fleet = (
        Fleet(budgets=budgets, requirements=[types("m5.xlarge", "m5.2xlarge")])
        .node("a", "3")
        .node("b", "5500m", size="2xlarge")
    )
    assert offers(fleet.why()) == []
    fleet.node("c", "100m")
    assert change(fleet.why("c").fixes[0])[1:] == ['spec.disruption.budgets[1].nodes: "0" → "1"']
