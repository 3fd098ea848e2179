"""Emptiness and consolidation. The behaviours are those that Karpenter's disruption controller is tested for."""

import pytest

from bot.commands.targets import parse_target
from bot.commands.what_if import what_if
from bot.errors import BadInput
from tests import manifests as m
from tests.saved import NOW, ago, outcome
from tests.saved_groups import DAY
from tests.saved_pools import HOSTNAME, TYPE, Fleet, types, with_room

DUE, NEEDED = ("waiting", "karpenter.timer"), ("fine", "karpenter.no-cheaper")
SPOT = {"FEATURE_GATES": "SpotToSpotConsolidation=true"}
FIFTEEN = [
    "m5.large",
    *(f"{kind}{generation}.large" for kind in "cr" for generation in ("5", "5a", "5d", "6a", "6i", "7a", "7i")),
]


def first(report):
    return outcome(report)[:2]


def fact(report, name):
    return report.findings[0].facts[name]


@pytest.mark.parametrize(
    ("owner", "changes", "is_empty"),
    [
        ("DaemonSet", {}, True),
        ("ReplicaSet", {}, False),
        ("ReplicaSet", {"deletionTimestamp": ago(-20)}, True),
        ("StatefulSet", {"deletionTimestamp": ago(-20)}, False),
        ("ReplicaSet", {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-2000000000"}}, True),
    ],
)
def test_only_pods_that_need_another_node_make_one_non_empty(owner, changes, is_empty):
    saved = with_room("100m", consolidationPolicy="WhenEmpty")
    m.owned_by(saved.named("a0"), owner, "owner")["metadata"] |= changes
    assert first(saved.why()) == (DUE if is_empty else ("held", "karpenter.policy"))


def test_a_pod_without_an_owner_is_evicted_and_other_capacity_counts_as_room():
    saved = Fleet().node("a", "100m")
    del saved.named("a0")["metadata"]["ownerReferences"]
    saved.objects.append(m.node("static", "i-0cccccccc"))
    assert (first(saved.why()), fact(saved.why(), "replacement")) == (DUE, "")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("a0", "true", ("held", "karpenter.do-not-disrupt")),
        ("agent-a", "true", ("held", "karpenter.do-not-disrupt")),
        ("node-a", "true", ("held", "karpenter.do-not-disrupt")),
        ("a0", "1h", ("waiting", "karpenter.do-not-disrupt")),
        ("a0", "5m", DUE),
        ("a0", "false", DUE),
        ("a0", "please", DUE),
    ],
)
def test_what_counts_as_an_opt_out_even_with_a_grace_period(name, value, expected):
    assert first(with_room("100m", claim={"terminationGracePeriod": "1h"}).opt_out(name, value).why()) == expected


@pytest.mark.parametrize("protect", [Fleet.opt_out, Fleet.guard])
@pytest.mark.parametrize(
    ("part", "state"), [("status", {"phase": "Succeeded"}), ("metadata", {"deletionTimestamp": ago(-9)})]
)
def test_a_pod_that_has_ended_or_is_ending_protects_nothing(protect, part, state):
    saved = protect(with_room("100m", "100m"), "a0")
    saved.named("a0")[part] |= state
    assert first(saved.why()) == DUE


@pytest.mark.parametrize(
    ("pod", "allowed", "expected"), [("a0", 0, "held"), ("agent-a", 0, "held"), ("a0", 1, "waiting")]
)
def test_budgets_count_for_daemons_too(pod, allowed, expected):
    assert with_room("100m").guard(pod, allowed).why().verdict == expected


def test_two_budgets_on_a_pod_hold_it_and_one_on_a_static_pod_or_elsewhere_does_not():
    twice, static, elsewhere = (with_room("100m").guard("a0", allowed) for allowed in (1, 0, 0))
    twice.guard("a0", 1, "again")
    m.owned_by(static.named("a0"), "Node", "node-a", "v1")["metadata"]["annotations"] = {
        "kubernetes.io/config.mirror": "x"
    }
    elsewhere.named("guard")["metadata"]["namespace"] = "other"
    assert [first(each.why()) for each in (twice, static, elsewhere)] == [("held", "node.pdb"), DUE, DUE]


@pytest.mark.parametrize(
    ("reasons", "cpus", "is_held"),
    [
        (["Empty"], [], True),
        (["Empty"], ["1"], False),
        (["Underutilized"], [], False),
        (["Underutilized"], ["1"], True),
    ],
)
def test_a_budget_holds_only_for_its_reason(reasons, cpus, is_held):
    report = with_room(*cpus, budgets=[{"nodes": "0", "reasons": reasons}]).why()
    assert first(report) == (("held", "karpenter.budget") if is_held else DUE)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda saved: saved.unready("c"), ("held", "karpenter.budget")),
        (lambda saved: saved.delete("c"), ("waiting", "karpenter.budget")),
        (lambda saved: saved.delete("c").mark("c", "InstanceTerminating"), DUE),
        (lambda saved: saved.unready("c").uninitialized("c"), DUE),
    ],
)
def test_which_nodes_use_a_budget_up(change, expected):
    assert first(change(with_room(budgets=[{"nodes": "1"}]).node("c", "3")).why()) == expected


def test_an_oversized_node_is_swapped_even_in_a_pool_of_one_and_a_well_packed_one_is_needed():
    oversized = Fleet().node("a", "1", size="4xlarge").why()
    assert (first(oversized), fact(oversized, "replacement")) == (DUE, "m5.large")
    assert first(Fleet().node("a", "3").why()) == NEEDED


@pytest.mark.parametrize(
    ("pool", "capacity", "obstacle"),
    [
        ({"requirements": [types("m5.4xlarge")]}, "on-demand", "barred"),
        ({"requirements": [types("m5.large", "m5.4xlarge", minValues=2)]}, "on-demand", "min-values"),
        ({}, "spot", "spot-gate"),
        ({"env": SPOT, "requirements": [types(*FIFTEEN[:14], "m5.4xlarge")]}, "spot", "spot-variety"),
    ],
)
def test_what_rules_a_cheaper_node_out_is_stated_as_fact(pool, capacity, obstacle):
    report = Fleet(**pool).node("a", "1", size="4xlarge", capacity=capacity).why()
    assert first(report) == ("held", "karpenter.no-cheaper")
    assert (fact(report, "obstacle"), fact(report, "is_certain")) == (obstacle, True)


def test_a_spot_node_is_swapped_with_the_gate_on_and_fifteen_cheaper_types():
    saved = Fleet(env=SPOT, requirements=[types(*FIFTEEN, "m5.4xlarge")])
    assert first(saved.node("a", "1", size="4xlarge", capacity="spot").why()) == DUE


def test_a_swap_that_is_long_overdue_is_a_guess_and_blames_no_allowed_type():
    report = Fleet().node("a", "1", size="4xlarge", quiet=DAY).why()
    assert (first(report), fact(report, "is_certain"), fact(report, "obstacle")) == (("held", NEEDED[1]), False, "")


@pytest.mark.parametrize(("nodes", "partners"), [("100%", 2), ("1", None)])
def test_several_nodes_are_merged_where_the_budget_lets_them_go_together(nodes, partners):
    saved = Fleet(budgets=[{"nodes": nodes}])
    for name in "abc":
        saved.node(name, "2100m")
    report = saved.why()
    assert (first(report), partners and len(fact(report, "partners"))) == (DUE if partners else NEEDED, partners)


def test_two_nodes_are_not_merged_into_one_that_costs_as_much():
    assert first(Fleet().node("a", "3").node("b", "3").why()) == NEEDED


def test_nodes_that_compete_for_room_say_how_many_go():
    saved = Fleet(requirements=[types("m5.large")]).node("a", "900m", size="large").node("b", "900m", size="large")
    assert {fact(saved.why(name), "rivalry")["going"] for name in "ab"} == {1}


def pinned(*cpus, **pool):
    """No swap is possible, so node a goes only if its pods fit on node b."""
    return Fleet(requirements=[types("m5.large")], **pool).node("a", *cpus, size="large")


@pytest.mark.parametrize(("version", "after", "ends"), [("1.14.1", "1m", 50), ("1.13.0", "1m", None)])
def test_a_destination_whose_own_timer_runs_takes_no_pod_from_1_14(version, after, ends):
    report = pinned("300m", version=version, consolidateAfter=after).node("b", "3", quiet=10).why()
    assert (first(report), report.ends_at and (report.ends_at - NOW).total_seconds()) == (DUE, ends)


@pytest.mark.parametrize(("age", "verdict"), [(60, "waiting"), (DAY, "held")])
def test_an_uninitialized_node_is_no_destination(age, verdict):
    assert first(pinned("300m").node("b", age=age).uninitialized("b").why()) == (verdict, "node.no-room")


@pytest.mark.parametrize(("cpu", "goes"), [("900m", False), ("64", True)])
def test_a_pending_pod_takes_the_room_first_unless_it_fits_nowhere(cpu, goes):
    saved = pinned("300m").node("b", "3")
    saved.pod("waiting", requests={"cpu": cpu}, nodeSelector={HOSTNAME: "b"})
    assert (first(saved.why()) == DUE) == goes


@pytest.mark.parametrize(
    ("is_required", "env", "expected"),
    [
        (True, {}, ("held", "node.no-room")),
        (False, {}, ("held", "node.no-room")),
        (False, {"PREFERENCE_POLICY": "Ignore"}, DUE),
    ],
)
def test_anti_affinity_keeps_a_node_even_as_a_preference(is_required, env, expected):
    saved = pinned("300m", env=env).node("b", "3")
    term = {"labelSelector": {"matchLabels": {"app": "b0"}}, "topologyKey": HOSTNAME}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]}
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [term]} if is_required else preferred
    saved.named("a0")["spec"]["affinity"] = {"podAntiAffinity": apart}
    assert first(saved.why()) == expected


@pytest.mark.parametrize(("source", "expected"), [("local", DUE), ("csi", ("held", "node.no-room"))])
def test_a_local_volume_ties_no_pod_to_its_node(source, expected):
    saved = pinned("300m").node("b", "3")
    saved.named("a0")["spec"]["volumes"] = [saved.claimed("disk")]
    here = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["a"]}]}
    spec = {source: {}, "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}}
    saved.objects.append({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec})
    assert first(saved.why()) == expected


@pytest.mark.parametrize(("pods", "expected"), [(1, DUE), (12, ("held", "karpenter.policy"))])
def test_balanced_weighs_the_saving_against_the_pods_that_move(pods, expected):
    saved = with_room(*["50m"] * pods, consolidationPolicy="Balanced")
    assert first(saved.why()) == expected


@pytest.mark.parametrize(("replicas", "verdict"), [(2, "fine"), (1, "waiting")])
def test_a_static_pool_sheds_only_its_surplus(replicas, verdict):
    assert first(with_room(replicas=replicas).why()) == (verdict, "karpenter.policy")


@pytest.mark.parametrize(("age", "verdict"), [(30, "waiting"), (3600, "held")])
def test_a_claim_without_an_instance_stops_all_disruption(age, verdict):
    saved = with_room()
    saved.add("NodeClaim", "default-new", age)
    assert first(saved.why()) == (verdict, "karpenter.stopped")


@pytest.mark.parametrize(("cpus", "expected"), [([], DUE), (["100m"], ("held", "karpenter.stopped"))])
def test_without_a_ready_pool_only_empty_nodes_go(cpus, expected):
    saved = with_room(*cpus)
    saved.pool["status"]["conditions"] = [m.condition("Ready", False)]
    assert first(saved.why()) == expected


def test_a_node_without_a_claim_or_a_price_is_left_alone():
    unclaimed, unpriced = with_room("100m"), with_room("100m")
    unclaimed.objects.remove(unclaimed.claims["a"])
    del unpriced.node_of("a")["metadata"]["labels"][TYPE]
    assert {first(each.why()) for each in (unclaimed, unpriced)} == {("held", "karpenter.unmanaged")}


def test_an_older_karpenter_is_not_replayed_and_auto_mode_does_not_depend_on_it():
    assert first(with_room(version="0.37.5").why()) == ("unknown", "karpenter.too-old")
    assert first(with_room(version="0.37.5", claim={"nodeClassRef": {"group": "eks.amazonaws.com"}}).why()) == DUE


def with_device_claim(**pool):
    saved = with_room("100m", **pool)
    saved.named("a0")["spec"]["resourceClaims"] = [{"name": "gpu"}]
    return saved


def test_a_device_claim_holds_its_node_by_default():
    assert first(with_device_claim().why()) == ("held", "node.no-room")


@pytest.mark.parametrize(
    "saved",
    [
        with_device_claim(env={"IGNORE_DRA_REQUESTS": "false"}),
        with_room(env={"FEATURE_GATES": "CapacityBuffer=true"}),
        with_room(consolidationPolicy="WhenBored"),
        Fleet().node("a", "1", size="4xlarge", capacity="reserved"),
    ],
)
def test_what_is_not_replayed_gives_unknown(saved):
    assert first(saved.why()) == ("unknown", "autoscaler.unmodelled")


@pytest.mark.parametrize(
    ("saved", "reason", "message"),
    [
        (
            with_room("1").guard("a0"),
            "DisruptionBlocked",
            "Pdb prevents pod evictions (PodDisruptionBudget=shop/guard)",
        ),
        (with_room("1", consolidationPolicy="WhenEmpty"), "Unconsolidatable", "has non-empty consolidation disabled"),
        (Fleet().node("a", "3"), "Unconsolidatable", "Can't replace with a cheaper node"),
        (
            Fleet().node("a", "1", size="4xlarge", capacity="spot"),
            "Unconsolidatable",
            "SpotToSpotConsolidation is disabled",
        ),
    ],
)
def test_the_answer_is_the_same_once_the_event_has_expired(saved, reason, message):
    expired = outcome(saved.why())
    assert outcome(saved.event(saved.node_of("a"), reason, message, 30).why()) == expired


@pytest.mark.parametrize(
    ("pool", "setting", "going"),
    [
        ({"consolidationPolicy": "WhenEmpty"}, "consolidationPolicy=WhenEmptyOrUnderutilized", ("node-a",)),
        ({"consolidateAfter": "Never"}, "consolidateAfter=5m", ("node-a",)),
        ({"budgets": [{"nodes": "0"}]}, "budget=20%", ("node-a",)),
        ({}, "budget=0", ()),
        ({}, "consolidationPolicy=WhenEmpty", ()),
    ],
)
def test_what_if_names_the_nodes_that_would_go(pool, setting, going):
    told = what_if(with_room("100m", **pool).world(), parse_target(["nodepool/default"], None), [setting])
    assert (told.nodes_going, len(told.changes), "→" in told.changes[0]) == (going, 1, True)


@pytest.mark.parametrize("settings", [[], ["cpu=50"], ["budget=lots"], ["consolidateAfter=-1"]])
def test_what_if_refuses_what_is_no_setting_of_a_pool(settings):
    with pytest.raises(BadInput):
        what_if(with_room().world(), parse_target(["nodepool/default"], None), settings)
