from types import SimpleNamespace

import pytest

from bot.commands.questions import scan
from bot.commands.savings import savings
from playbooks.digest.extent import Extent
from playbooks.digest.waste import waste_of
from playbooks.fixes.registry import removal_by
from playbooks.model.past import Past, Recalled, Signal, Track
from playbooks.savings.plan import nodes_freed_by
from tests import manifests as m
from tests.saved import NOW
from tests.saved_estate import PINNED, Estate
from tests.saved_pools import Fleet

MARK, BUDGET = "workload.allow-eviction", "pdb.set-budget"


def with_base(*types, busy=2100, **options):
    """Node n0 is needed, and has the rest of its 4 cpus free."""
    estate = Estate("small", *types, **options)
    estate.deploy("base", busy, 0)
    return estate


def test_the_most_valuable_change_comes_first_and_one_change_covers_a_whole_workload():
    estate = with_base("small", "small", "large")
    estate.deploy("cache", 100, 1, 2, marks=PINNED)
    estate.deploy("api", 100, 3, 3)
    estate.guard("api", 2)
    plan = estate.plan()
    assert estate.told(plan.steps) == [([BUDGET], ["n3"]), ([MARK], ["n1", "n2"])]
    assert (plan.monthly_saving, plan.monthly_cost) == pytest.approx((0.45 * 730, 0.55 * 730))


def test_blockers_that_share_a_node_are_one_step():
    estate = with_base("small")
    estate.deploy("cache", 100, 0, 1, marks=PINNED)
    estate.deploy("api", 100, 0, 1)
    estate.guard("api", 2)
    (step,) = estate.plan().steps
    assert (estate.told([step]), set(step.codes)) == (
        [([BUDGET, MARK], ["n1"])],
        {"node.pdb", "node.pod-not-evictable"},
    )


def test_a_blocker_that_frees_nothing_is_worth_nothing():
    estate = with_base("small", busy=3900)
    estate.deploy("cache", 500, 1, marks=PINNED)
    plan = estate.plan()
    assert (plan.steps, plan.further, plan.monthly_saving) == ([], [], 0)


def test_a_node_that_goes_anyway_is_no_saving_and_takes_the_room():
    estate = with_base("small", "small", busy=2900)
    estate.deploy("free", 1000, 1)
    estate.deploy("cache", 1000, 2, marks=PINNED)
    plan = estate.plan()
    assert (plan.steps, [estate.names[each] for each in plan.going]) == ([], ["n1"])


def test_the_groups_minimum_ends_the_plan_unless_it_is_too_high_itself():
    estate = with_base("small", "small", "small", minimum=3)
    estate.deploy("cache", 100, 1, 2, 3, marks=PINNED)
    assert [len(each.frees) for each in estate.plan().steps] == [1]
    estate = with_base(*["small"] * 11, minimum=12)
    ((kinds, freed),) = estate.told(estate.plan().steps)
    assert (kinds, len(freed)) == (["asg.set-capacity"], 10)


def oversized(has_hpa):
    estate = Estate(*["small"] * 12)
    web = estate.deploy("web", 3000, *range(12), uses=30)
    estate.objects += [m.hpa(web, m.resource("cpu", 80), minimum=12, maximum=30)] * has_hpa
    return estate


@pytest.mark.parametrize(("has_hpa", "kind"), [(True, "hpa.set-bounds"), (False, "workload.scale")])
def test_fewer_replicas_free_the_nodes_of_the_pods_that_go(has_hpa, kind):
    estate = oversized(has_hpa)
    plan = estate.plan()
    assert [(kinds, set(freed)) for kinds, freed in estate.told(plan.steps)] == [
        ([kind], {f"n{n}" for n in range(2, 12)})
    ]
    assert [(each.codes, len(each.frees)) for each in plan.further] == [(["node.idle-requests"], 1)]


def test_a_scan_has_an_oversized_workload_without_an_autoscaler_first():
    assert str(scan(oversized(has_hpa=False).world(), "").reports[0].target) == "deploy/shop/web"
    assert [str(each.target) for each in scan(oversized(has_hpa=False).world(), "shop").reports] == ["deploy/shop/web"]


def with_quiet_nights(estate):
    """The load needs 2 replicas for 6 hours, and 12 for the rest."""
    times = range(int(NOW.timestamp()) - 86400, int(NOW.timestamp()), 60)
    loads, many = [100 if at < 360 else 900 for at in range(len(times))], len(times)
    track = Track(Signal("cpu", "", "Utilization"), [80] * many, loads)
    past = Past("a record", [*times], [60] * many, [12] * many, [12] * many, [30] * many, [None] * many, [track])
    world = estate.world()
    world.pasts = SimpleNamespace(recall=lambda ref, *_, **__: Recalled(past if ref.name == "web" else None))
    return world


def test_a_nights_waste_counts_for_the_nights_hours():
    assert savings(with_quiet_nights(oversized(has_hpa=True))).monthly_saving == pytest.approx(10 * 73 / 4)


def test_room_that_is_there_only_at_night_frees_a_node_only_at_night():
    estate = Estate(*["small"] * 12, "large", "large")
    web = estate.deploy("web", 1800, *range(12), uses=18)
    estate.objects.append(m.hpa(web, m.resource("cpu", 80), minimum=12, maximum=30))
    estate.deploy("base", 2100, *range(12))
    estate.deploy("cache", 1700, 12, marks=PINNED)
    estate.deploy("other", 1700, 13, marks=PINNED)
    for at in (12, 13):
        estate.node_of(estate.serving[at])["spec"]["unschedulable"] = True
    plan = savings(with_quiet_nights(estate))
    assert ([each.share for each in plan.steps], plan.monthly_saving) == ([0.25, 0.25], pytest.approx(2 * 182.5 / 4))


def test_a_change_may_free_a_node_by_making_room_elsewhere():
    estate = with_base("large")
    estate.deploy("batch", 400, 0, 0, 0, 0, uses=1)
    estate.deploy("api", 1000, 1)
    assert estate.told(estate.plan().steps) == [(["workload.scale"], ["n1"])]


def test_what_has_no_exact_fix_is_outside_the_total():
    estate = with_base("small")
    estate.deploy("db", 100, 1)
    estate.guard("db", 1)
    plan = estate.plan()
    assert (plan.monthly_saving, estate.told(plan.further)) == (0, [([], ["n1"])])


def test_only_the_asked_namespace_or_labels_are_changed():
    estate = with_base("small", "small")
    estate.deploy("cache", 100, 1, marks=PINNED)
    estate.deploy("report", 100, 2, marks=PINNED, namespace="data")
    assert (
        estate.told(estate.plan("data").steps) == estate.told(estate.plan("", "app=report").steps) == [([MARK], ["n2"])]
    )
    assert estate.plan().by_namespace == {"data": (1, 73), "shop": (1, 73)}


@pytest.mark.parametrize("flag", ["--scale-down-enabled=false", "--a-flag-nobody-knows=1"])
def test_no_node_is_promised_that_its_autoscaler_wouldnt_remove(flag):
    estate = with_base("small", flags=[flag])
    estate.deploy("cache", 100, 1, marks=PINNED)
    assert ([MARK], ["n1"]) not in estate.told(estate.plan().steps)


@pytest.mark.parametrize(
    "disruption", [{"consolidationPolicy": "WhenEmpty"}, {"consolidateAfter": "Never"}, {"budgets": [{"nodes": "0"}]}]
)
def test_a_pool_is_one_change_and_without_prices_the_plan_is_in_cores(disruption):
    world = Fleet(**disruption).node("a", "500m").node("c", "500m").node("b", "5500m", size="2xlarge").world()
    plan = savings(world)
    (step,) = plan.steps
    assert (step.fixes[0].kind, step.frees, step.cores) == ("nodepool.set-disruption", ["node-a", "node-c"], 8)
    assert (plan.monthly_saving, plan.monthly_cost, plan.unread[-1].source) == (None, None, "prices")
    assert (removal_by(world, step.fixes[0]).instances, nodes_freed_by(world, step.fixes[0])) == (
        2,
        ("node-a", "node-c"),
    )


def test_a_held_node_has_its_cost_and_a_busy_one_is_no_idle_instance():
    estate = with_base("large")
    estate.deploy("cache", 100, 1, marks=PINNED)
    assert [estate.ask(f"node/{name}").monthly_cost for name in estate.names] == [None, 182.5]
    fleet = Fleet().node("a", "3800m").node("b", "100m", size="2xlarge").opt_out("a0").opt_out("b0").delete("a", 7200)
    world, report = fleet.world(), fleet.why()
    assert (report.verdict, waste_of(Extent(world, report.target), report, NOW).instances) == ("held", 0)
