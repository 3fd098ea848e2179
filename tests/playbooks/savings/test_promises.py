"""A plan promises nothing that can't be had, and never passes what it can't tell for nothing to save."""

import pytest

from bot.commands.savings import savings
from bot.sources.prices import ListPrices
from playbooks.controllers.eviction import closing_loss
from playbooks.fixes.build import build
from playbooks.model import kinds
from playbooks.model.attachments import BudgetSpec, DisruptionBudget
from playbooks.model.fix import Fix
from playbooks.model.meta import ManagedMetadata
from playbooks.model.unread import Gap, Unread
from tests import manifests as m
from tests.playbooks.savings.test_plans import BUDGET, oversized, with_base
from tests.saved import world_of
from tests.saved_estate import PINNED, Estate
from tests.saved_pools import Fleet, with_room


def freed(steps):
    return sum(len(each.frees) for each in steps)


def sources(plan):
    return {each.source for each in plan.unread}


def pods_of(estate, app):
    return [each for each in estate.objects if each["kind"] == "Pod" and each["metadata"]["name"].startswith(app)]


@pytest.mark.parametrize(("resource", "nodes"), [("nvidia.com/gpu", 0), ("vpc.amazonaws.com/pod-eni", 10)])
def test_idle_cpu_says_nothing_of_a_device(resource, nodes):
    estate = oversized(has_hpa=False)
    for pod in pods_of(estate, "web"):
        pod["spec"]["containers"][0]["resources"]["requests"][resource] = "1"
    assert freed(estate.plan().steps) == nodes


def spread_thin():
    """The two pods that remain are on n1 and n2, and would fit on n0."""
    estate = with_base(*["small"] * 4)
    return estate, estate.deploy("web", 900, 1, 2, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, uses=10)


@pytest.mark.parametrize(("kept", "nodes"), [(8, 2), (2, 2), ("60%", 2), (1, 4), ("50%", 4)])
def test_a_budget_is_judged_by_the_pods_that_remain(kept, nodes):
    estate, _ = spread_thin()
    budget = estate.guard("web", 12)
    budget["spec"] = {"selector": budget["spec"]["selector"], "minAvailable": kept}
    budget["status"]["disruptionsAllowed"] = 4
    plan = estate.plan()
    assert (freed(plan.steps), freed(plan.further)) == (nodes, 4 - nodes)


@pytest.mark.parametrize(("kept", "loss"), [(None, None), (0, None), ("0%", None), (8, 4), ("75%", 9), ("100%", 0)])
def test_when_a_budget_closes(kept, loss):
    budget = DisruptionBudget(metadata=ManagedMetadata(), spec=BudgetSpec(min_available=kept))
    assert closing_loss(budget, 12) == loss


def test_a_budget_that_is_opened_to_a_fixed_count_closes_as_the_replicas_fall():
    estate, web = spread_thin()
    estate.objects.append(m.hpa(web, m.resource("cpu", 80), minimum=1, maximum=30))
    estate.guard("web", 12)
    assert BUDGET not in [fix.kind for step in estate.plan().steps for fix in step.fixes]


@pytest.mark.parametrize("kind", [kinds.BUDGET, kinds.NODE_POOL, kinds.NODE_CLAIM])
def test_no_node_of_karpenters_is_promised_while_a_read_fails(kind):
    world = with_room("500m").opt_out("a0").world()
    listing, denied = world.source.list, Unread(kind.resource, "forbidden", Gap.DENIED)
    world.source.list = lambda asked, *rest, **named: denied if asked is kind else listing(asked, *rest, **named)
    plan = savings(world)
    assert (plan.steps, plan.further, plan.going, kind.resource in sources(plan)) == ([], [], [], True)


@pytest.mark.parametrize("kind", [kinds.NODE_POOL, kinds.NODE_CLAIM])
def test_what_the_files_lack_is_listed_and_qualifies_the_headline(kind):
    fleet = with_room("500m").opt_out("a0")
    whole = savings(fleet.world())
    fleet.without(kind.name)
    plan = savings(fleet.world())
    assert (sources(plan) - sources(whole), plan.headline != whole.headline) == ({kind.resource}, True)


@pytest.mark.parametrize("has_hpa", [True, False])
def test_a_workload_without_usage_isnt_taken_to_be_needed(has_hpa):
    plan = savings(world_of(oversized(has_hpa).documents()[:-1]))
    assert kinds.POD_METRICS.resource in sources(plan)
    assert plan.headline.startswith("Can't tell")


def a_job(estate):
    pod = m.owned_by(estate.pod("train", estate.serving[1], requests={"cpu": "1"}), "Job", "train", "batch/v1")
    pod["metadata"]["annotations"] = dict(PINNED)


def data_on_the_node(estate):
    estate.deploy("db", 100, 0, 1, volumes=[{"name": "data", "hostPath": {"path": "/mnt/db"}}])


def an_only_stateful_pod(estate):
    estate.deploy("db", 100, 1, marks=PINNED, kind="StatefulSet")


@pytest.mark.parametrize("stage", [a_job, data_on_the_node, an_only_stateful_pod])
def test_an_eviction_that_does_harm_is_outside_the_total(stage):
    estate = with_base("small")
    stage(estate)
    plan = estate.plan()
    assert (plan.steps, plan.monthly_saving, freed(plan.further)) == ([], 0, 1)


@pytest.mark.parametrize(("group", "counts"), [({"minimum": 12, "maximum": 12}, (9, 1)), ({"minimum": 10}, (2, 8))])
def test_a_groups_minimum_is_judged_by_the_pods_that_remain(group, counts):
    estate = Estate(*["small"] * 12, **group)
    web = estate.deploy("web", 3000, *range(12), uses=30)
    estate.objects.append(m.hpa(web, m.resource("cpu", 80), minimum=12, maximum=30))
    plan = estate.plan()
    assert (freed(plan.steps), freed(plan.further)) == counts


@pytest.mark.parametrize("replicas", [12, 16])
@pytest.mark.parametrize("first", ["hpa.remove-metric", "hpa.set-behavior"])
def test_what_holds_an_hpa_beside_its_minimum_is_lifted_with_it(replicas, first):
    estate = Estate(*["small"] * replicas)
    web = estate.deploy("web", 3000, *range(replicas), uses=30)
    for sample in estate.samples:
        sample["containers"][0]["usage"]["memory"] = "51Mi"
    is_memory = first == "hpa.remove-metric"
    metrics = [m.resource("cpu", 80)] + [m.resource("memory", 80)] * is_memory
    behavior = {} if is_memory else {"down": {"selectPolicy": "Disabled"}}
    estate.objects.append(m.hpa(web, *metrics, minimum=12, maximum=30, **behavior))
    (step,) = estate.plan().steps
    assert ([fix.kind for fix in step.fixes], len(step.frees)) == ([first, "hpa.set-bounds"], replicas - 2)


@pytest.mark.parametrize(
    ("fleet", "code"),
    [
        (lambda: Fleet().node("a", "500m", size="4xlarge").opt_out("a0"), "karpenter.do-not-disrupt"),
        (lambda: Fleet(consolidationPolicy="WhenEmpty").node("a", "500m", size="4xlarge"), "karpenter.policy"),
    ],
)
def test_a_blocked_swap_for_a_cheaper_node_is_an_upper_bound(fleet, code):
    world = fleet().world()
    world.prices = ListPrices({"m5.4xlarge": 0.8}, None)
    (step,) = savings(world).further
    assert (step.codes, step.frees, step.swaps) == ([code], [], {"node-a": "m5.large"})
    assert step.monthly == pytest.approx(0.7 * 730)


class Pool(Fleet):
    deploy, documents = Estate.deploy, Estate.documents

    def __init__(self, nodes, **disruption):
        super().__init__(**disruption)
        self.samples, self.serving = [], list(nodes)
        for name in nodes:
            self.node(name)


@pytest.mark.parametrize(("reason", "needs_the_pool"), [("Empty", True), ("Underutilized", False)])
def test_a_pools_budget_applies_by_what_is_left_on_the_node(reason, needs_the_pool):
    pool = Pool("abcdefgh", budgets=[{"nodes": "0", "reasons": [reason]}])
    pool.deploy("web", 3000, *range(8), uses=30)
    steps = savings(world_of(pool.documents())).steps
    assert (freed(steps), any("karpenter.budget" in each.codes for each in steps)) == (6, needs_the_pool)


def test_a_pools_wider_change_includes_the_narrower_and_can_follow_it():
    fleet = Fleet(consolidationPolicy="WhenEmpty", budgets=[{"nodes": "0"}])
    fleet.node("a", size="4xlarge").node("c", "500m").node("b", "5500m", size="2xlarge")
    (step,) = savings(fleet.world()).steps
    assert step.frees == ["node-a", "node-c"]
    fleet.pool["spec"]["disruption"]["budgets"][0]["nodes"] = "1"
    assert isinstance(build(fleet.world(), step.fixes[0].request), Fix)


def test_a_node_that_isnt_initialized_is_no_room():
    plan = savings(with_room("1900m").opt_out("a0").uninitialized("b").world())
    assert (plan.steps, plan.going) == ([], [])


@pytest.mark.parametrize(("timer", "going"), [("1h", ["node-a"]), ("720h", [])])
def test_a_timer_of_weeks_keeps_its_node(timer, going):
    plan = savings(with_room("500m", consolidateAfter=timer).world())
    assert (plan.going, [each.codes for each in plan.further]) == (going, [] if going else [["karpenter.timer"]])


def test_a_saving_without_any_price_is_null():
    estate = with_base("large")
    estate.deploy("cache", 100, 1, marks=PINNED)
    world = estate.world()
    world.prices = ListPrices({"small": 0.1}, None)
    plan = savings(world)
    assert (plan.monthly_cost, plan.monthly_saving, plan.by_namespace) == (73, None, {"shop": (1, None)})


def test_the_headline_has_the_nodes_that_go_anyway_and_a_namespace_that_is_empty():
    estate = with_base("small", "small")
    estate.deploy("free", 100, 1, 2)
    assert estate.plan().headline.startswith("2 of")
    assert "shpo" in estate.plan("shpo").headline


def test_a_replica_set_goes_by_its_deployments_name():
    estate = oversized(has_hpa=False)
    for pod in pods_of(estate, "web"):
        del pod["metadata"]["labels"]["pod-template-hash"]
    replica_set = m.workload("web-abc", "shop", 12, m.container(cpu="3"), kind="ReplicaSet")
    replica_set["metadata"]["labels"] = {"app": "web"}
    estate.objects.append(m.owned_by(replica_set, "Deployment", "web"))
    plan = estate.plan()
    assert [str(each.subject) for each in (*plan.steps, *plan.further)] == ["deploy/shop/web"] * 2
