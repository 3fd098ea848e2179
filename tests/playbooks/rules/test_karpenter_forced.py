"""Drift, expiry and the drain: the ways in which a node goes whatever its load."""

import pytest

from tests import manifests as m
from tests.saved import NOW, ago, codes, notes, outcome
from tests.saved_groups import DAY
from tests.saved_pools import Fleet, with_room

DRIFTED, GRACE = ("waiting", "karpenter.drifted"), {"terminationGracePeriod": "1h"}


def busy(claim=(), **pool):
    return Fleet(**pool).node("a", "3", **dict(claim))


def first(report):
    return outcome(report)[:2]


def seconds(time):
    return (time - NOW).total_seconds()


@pytest.mark.parametrize(
    "pool", [{}, {"consolidateAfter": "Never"}, {"budgets": [{"nodes": "0", "reasons": ["Underutilized"]}]}]
)
def test_a_drifted_node_is_replaced_whatever_keeps_it_from_consolidation(pool):
    assert first(busy(**pool).mark("a", "Drifted").why()) == DRIFTED


@pytest.mark.parametrize(
    ("saved", "code"),
    [
        (busy().opt_out("a0"), "karpenter.do-not-disrupt"),
        (busy().guard("a0"), "node.pdb"),
        (busy(GRACE).opt_out("node-a"), "karpenter.do-not-disrupt"),
        (busy(budgets=[{"nodes": "0", "reasons": ["Drifted"]}]), "karpenter.budget"),
        (busy(limits={"cpu": "8"}), "karpenter.drifted"),
        (busy(), "karpenter.drifted"),
    ],
)
def test_a_node_that_has_been_drifted_for_days_says_so_and_what_keeps_it(saved, code):
    report = saved.mark("a", "Drifted", 3 * DAY).why()
    assert (first(report), "karpenter.drifted" in codes(report) + notes(report)) == (("held", code), True)


@pytest.mark.parametrize("protect", [Fleet.opt_out, Fleet.guard])
def test_with_a_grace_period_drift_kills_a_protected_pod_and_says_when(protect):
    report = protect(busy(GRACE), "a0").mark("a", "Drifted").why()
    assert (first(report), seconds(report.findings[0].facts["killed_at"]), seconds(report.ends_at)) == (
        DRIFTED,
        3570,
        3600,
    )


def test_drift_waits_for_the_longest_timed_opt_out():
    report = Fleet().node("a", "2", "1").opt_out("a0", "20m").opt_out("a1", "1h").mark("a", "Drifted").why()
    starts = next(each.facts["starts"] for each in report.findings if each.code == "karpenter.drifted")
    assert (report.verdict, seconds(starts)) == ("waiting", 3000)


def test_the_longest_drifted_node_goes_first():
    saved = busy().node("b", "3").mark("a", "Drifted", 60).mark("b", "Drifted", 120)
    assert [saved.why(name).findings[0].facts["ahead"] for name in "ab"] == [1, 0]


@pytest.mark.parametrize(("nodes", "verdict"), [("1", "held"), ("2", "waiting")])
def test_a_static_pool_needs_room_under_its_limit_to_replace_a_node(nodes, verdict):
    saved = busy(replicas=1, limits={"nodes": nodes}).mark("a", "Drifted")
    saved.pool["status"]["resources"]["nodes"] = "1"
    assert first(saved.why()) == (verdict, "karpenter.drifted")


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ({"expireAfter": "26h", **GRACE}, ("waiting", "karpenter.expiring")),
        ({"expireAfter": "26h"}, ("held", "karpenter.do-not-disrupt")),
        ({"expireAfter": "720h", **GRACE}, ("held", "karpenter.do-not-disrupt")),
        ({"expireAfter": "Never", **GRACE}, ("held", "karpenter.do-not-disrupt")),
        ({"expireAfter": "20h", **GRACE}, ("held", "karpenter.expiring")),
    ],
)
def test_expiry_takes_a_node_despite_an_opt_out_only_with_a_grace_period(claim, expected):
    assert first(with_room("100m", claim=claim).opt_out("a0").why()) == expected


def test_expiry_says_when_the_pod_is_killed_whatever_the_budget():
    saved = with_room("100m", claim={"expireAfter": "26h", **GRACE}, budgets=[{"nodes": "0"}]).opt_out("a0")
    saved.named("a0")["spec"]["terminationGracePeriodSeconds"] = 600
    assert seconds(saved.why().findings[0].facts["killed_at"]) == 2 * 3600 + 3600 - 600


@pytest.mark.parametrize(
    ("chosen", "is_doomed", "verdict"), [(120, False, "waiting"), (120, True, "held"), (7200, False, "held")]
)
def test_a_tainted_node_waits_for_its_replacement(chosen, is_doomed, verdict):
    saved = busy().taint("a").mark("a", "DisruptionReason", chosen)
    saved.add("NodeClaim", "default-new", 100, status={"conditions": [m.condition("Launched", True)]})
    saved.pool["status"]["conditions"] = [m.condition("NodeRegistrationHealthy", not is_doomed)]
    assert first(saved.why()) == (verdict, "karpenter.replacing")


@pytest.mark.parametrize(("protect", "code"), [(Fleet.opt_out, "karpenter.do-not-disrupt"), (Fleet.guard, "node.pdb")])
@pytest.mark.parametrize(
    ("part", "change", "blocks"),
    [
        ("spec", {}, True),
        ("spec", {"tolerations": [{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]}, True),
        ("spec", {"tolerations": [{"operator": "Exists"}]}, False),
        ("status", {"phase": "Failed"}, False),
        ("metadata", {"deletionTimestamp": ago(300)}, False),
    ],
)
def test_which_protected_pods_a_drain_waits_for(protect, code, part, change, blocks):
    saved = protect(busy(), "a0").delete("a")
    saved.named("a0")[part] |= change
    assert first(saved.why()) == (("held", code) if blocks else ("waiting", "node.drain-stuck"))


@pytest.mark.parametrize(("claim", "verdict"), [({}, "held"), (GRACE, "waiting")])
def test_attached_volumes_hold_a_drained_node_until_its_grace_period_ends(claim, verdict):
    saved = Fleet().node("a", **claim).delete("a", 900)
    saved.node_of("a")["status"]["volumesAttached"] = [{"name": "vol-1"}]
    assert first(saved.why()) == (verdict, "node.drain-stuck")
