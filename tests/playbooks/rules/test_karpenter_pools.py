"""What a NodePool can launch bears on swaps, drift and pending pods alike. And answers for a whole pool."""

from datetime import timedelta

import pytest

from bot.commands.targets import parse_target
from bot.commands.what_if import what_if
from tests import manifests as m
from tests.saved import NOW, ago, offers, outcome
from tests.saved_groups import DAY
from tests.saved_pools import HOSTNAME, Fleet, types, with_room

ZONE, CPUS = "topology.kubernetes.io/zone", "karpenter.k8s.aws/instance-cpu"
OFFICE_HOURS = [{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}]
FLOOR = [{"key": CPUS, "operator": "Gt", "values": ["15"]}]


def among(key, *values):
    return {"key": key, "operator": "In", "values": list(values)}


def first(report):
    return outcome(report)[:2]


def oversized(quiet=120, **pool):
    return Fleet(**pool).node("a", "1", size="4xlarge", quiet=quiet)


def tainted(saved):
    saved.pool["spec"]["template"]["spec"]["taints"] = [{"key": "team", "effect": "NoSchedule"}]


def at_its_limit(saved):
    saved.pool["spec"]["limits"] = {"cpu": "8"}


def pinned_to_its_node(saved):
    saved.named("a0")["spec"]["nodeSelector"] = {HOSTNAME: "a"}


def in_another_zone(saved):
    saved.pool["spec"]["template"]["spec"]["requirements"] = [among(ZONE, "us-east-1b")]
    saved.named("a0")["spec"]["nodeSelector"] = {ZONE: "us-east-1a"}


def never_registering(saved):
    saved.pool["status"]["conditions"] = [m.condition("NodeRegistrationHealthy", False)]


def being_deleted(saved):
    saved.pool["metadata"]["deletionTimestamp"] = ago(600)


@pytest.mark.parametrize("spoil", [tainted, at_its_limit, pinned_to_its_node, in_another_zone, never_registering])
@pytest.mark.parametrize("code", ["karpenter.no-cheaper", "karpenter.drifted"])
def test_no_replacement_is_promised_that_the_pool_cannot_make(spoil, code):
    saved = oversized() if code == "karpenter.no-cheaper" else Fleet().node("a", "3").mark("a", "Drifted")
    spoil(saved)
    report = saved.why()
    assert (first(report), bool(report.findings[0].facts["refusal"])) == (("held", code), True)


def test_another_pool_may_make_the_replacement():
    saved = oversized(requirements=[types("m5.4xlarge")])
    saved.add("NodePool", "small", spec={"template": {"spec": {"requirements": [types("m5.large")]}}})
    assert saved.why().findings[0].facts["replacement"] == "m5.large"


def test_a_limit_counts_the_whole_instance_and_a_smaller_node_takes_fewer_pods():
    limited = Fleet(limits={"cpu": "10"}, requirements=[types("m5.xlarge")]).node("a", "1500m").mark("a", "Drifted")
    crowded = Fleet(requirements=[types("m5.large", "m5.xlarge")]).node("a", *["20m"] * 50)
    assert [each.why().verdict == "waiting" for each in (limited, crowded)] == [False, False]


@pytest.mark.parametrize(
    "saved",
    [
        oversized(consolidateAfter="1h", requirements=FLOOR),
        oversized(budgets=OFFICE_HOURS, requirements=FLOOR),
        oversized(3 * DAY, budgets=OFFICE_HOURS),
    ],
)
def test_a_timer_or_a_window_hides_no_lasting_obstacle(saved):
    assert first(saved.why()) == ("held", "karpenter.no-cheaper")


def test_a_timer_that_ends_inside_a_window_ends_with_the_window():
    saved = with_room(
        "100m", consolidateAfter="2h", budgets=[{"nodes": "0", "schedule": "0 13 * * *", "duration": "8h"}]
    )
    assert saved.why().ends_at == NOW + timedelta(hours=9)


@pytest.mark.parametrize("trouble", [Fleet.unready, Fleet.delete])
def test_another_nodes_trouble_excuses_no_node_for_a_day(trouble):
    empty = trouble(Fleet().node("a", quiet=DAY).node("b", "3"), "b")
    drifted = trouble(Fleet().node("a", "3").node("b", "3").mark("a", "Drifted", 3 * DAY), "b")
    assert [each.why().verdict for each in (empty, drifted)] == ["held", "held"]


def test_a_drain_that_cannot_finish_holds_the_budget_and_one_that_waits_for_an_opt_out_does_not():
    stuck = with_room(budgets=[{"nodes": "1"}]).node("c", "3").guard("c0").delete("c", 600)
    timed = Fleet().node("a", "3").opt_out("a0", "1h").delete("a", 1200)
    assert [each.why().verdict for each in (stuck, timed)] == ["held", "waiting"]


def test_routine_expiry_hides_no_setting_of_the_pool():
    saved = with_room("100m", claim={"expireAfter": "24h", "age": 600}, consolidateAfter="Never")
    assert first(saved.why()) == ("held", "karpenter.policy")


def test_no_kill_is_announced_for_a_pod_whose_opt_out_ends_first():
    saved = Fleet().node("a", "3", terminationGracePeriod="24h").opt_out("a0", "20m").mark("a", "Drifted")
    assert saved.why().findings[0].facts["killed_at"] is None


def test_a_leftover_taint_promises_nothing_and_a_claim_that_stays_deleted_is_held():
    saved = Fleet().node("a", "3", quiet=DAY).taint("a")
    saved.add("NodeClaim", "old", status={"providerID": "aws:///i-1"})["metadata"]["deletionTimestamp"] = ago(DAY)
    assert (saved.why().verdict, saved.ask("nodeclaim/old").verdict) == ("unknown", "held")


def test_no_drain_is_offered_while_karpenter_would_leave_the_node():
    working, down, stopped = (with_room("100m", consolidationPolicy="WhenEmpty") for _ in range(3))
    down.karpenter["status"] = {"replicas": 1}
    stopped.add("NodeClaim", "default-new", 3600)
    assert ["node.drain" in offers(each.why()) for each in (working, down, stopped)] == [True, False, False]


def rivals(**pool):
    return (
        Fleet(requirements=[types("m5.large")], **pool).node("a", "900m", size="large").node("b", "900m", size="large")
    )


@pytest.mark.parametrize(
    ("saved", "setting", "count"),
    [
        (rivals(consolidateAfter="Never"), "consolidateAfter=10m", 1),
        (Fleet(replicas=2).node("a", "1").node("b", "1").node("c", "1"), "budget=10%", 1),
        (with_room("100m", claim={"expireAfter": "30h"}), "consolidateAfter=Never", 0),
        (oversized(consolidateAfter="Never", requirements=FLOOR), "consolidateAfter=10m", 0),
    ],
)
def test_only_as_many_nodes_are_said_to_go_as_can(saved, setting, count):
    assert len(what_if(saved.world(), parse_target(["nodepool/default"], None), [setting]).nodes_going) == count


def waiting(saved, age=30, **spec):
    saved.pod("job", **spec)["metadata"]["creationTimestamp"] = ago(age)
    return saved


def test_a_pool_that_is_too_small_is_not_fine():
    full = waiting(Fleet(limits={"cpu": "8"}).node("a", "3500m").node("b", "3500m"), 3600, requests={"cpu": "2"})
    static = Fleet(replicas=3, limits={"nodes": "1"}).node("a", "3")
    static.pool["status"]["resources"]["nodes"] = "1"
    assert {first(each.ask("nodepool/default")) for each in (full, static)} == {("held", "launch.at-max")}


@pytest.mark.parametrize(
    ("requirements", "spec", "verdict"),
    [
        ([types("m5.xlarge")], {"requests": {"cpu": "3", "memory": "12Gi"}}, "waiting"),
        ([among(CPUS, "4", "8")], {"requests": {"cpu": "32"}}, "held"),
        ([types("m5.xlarge")], {"requests": {"memory": "64Gi"}}, "held"),
        ([types("m5.xlarge")], {"requests": {"nvidia.com/gpu": "1"}}, "held"),
        ([types("g5.xlarge")], {"requests": {"nvidia.com/gpu": "1"}}, "waiting"),
        ([], {"nodeSelector": {"eks.amazonaws.com/compute-type": "auto"}}, "held"),
    ],
)
def test_a_node_is_promised_only_for_a_pod_that_the_pool_can_fit(requirements, spec, verdict):
    assert waiting(Fleet(requirements=requirements), **spec).ask("pod/job").verdict == verdict


def test_no_node_comes_from_a_deleted_pool_or_while_any_claim_cannot_launch():
    deleted, unsynced = waiting(Fleet()), waiting(Fleet())
    being_deleted(deleted)
    unsynced.add("NodeClaim", "gpu-1", 3600)["metadata"]["labels"] = {"karpenter.sh/nodepool": "gpu"}
    assert [first(each.ask("pod/job"))[0] for each in (deleted, unsynced)] == ["held", "held"]


@pytest.mark.parametrize(("zone", "verdict"), [("us-east-1a", "waiting"), ("us-east-1b", "unknown")])
def test_a_pod_waits_only_for_a_claim_that_could_take_it(zone, verdict):
    saved = waiting(Fleet(), 3600, nodeSelector={ZONE: "us-east-1a"})
    launched = {"conditions": [m.condition("Launched", True)]}
    saved.add("NodeClaim", "default-new", 60, spec={"requirements": [among(ZONE, zone)]}, status=launched)
    assert saved.ask("pod/job").verdict == verdict
