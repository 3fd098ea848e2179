import pytest

from tests import manifests as m
from tests.saved import Saved, ago, codes, notes, outcome, reported
from tests.saved_groups import Pair, SavedGroup

WAITING, REFUSED = ("waiting", "node.unneeded-timer"), ("held", "autoscaler.refuses")
ODD = "the quorum of flux capacitors objects"


def said(report):
    return report.findings[0].facts["said"]


@pytest.mark.parametrize(
    ("line", "age", "expected"),
    [
        ("node NODE cannot be removed: " + ODD, 60, REFUSED),
        ("Skipping NODE - " + ODD, 60, REFUSED),
        ("node NODE cannot be removed: " + ODD, 1200, WAITING),
        ("node NODE0 cannot be removed: " + ODD, 60, WAITING),
        ("Pod shop/other can't be scheduled on NODE, predicate checking error", 60, WAITING),
        ("Failed to check cloud provider has instance for NODE: a warning", 60, WAITING),
        ("node NODE cannot be removed: pod with local storage present: gone", 60, WAITING),
        ("node NODE cannot be removed: pod with local storage present: web", 60, ("held", "node.pod-local-storage")),
        ("node NODE is not suitable for removal: can reschedule only 0 out of 1 pods", 60, ("held", "node.no-room")),
    ],
)
def test_a_recent_refusal_in_the_log_outranks_the_replay(line, age, expected):
    saved = Pair()
    saved.here()
    assert outcome(saved.logs(line.replace("NODE", f"node-{saved.asked}"), age).why()) == expected


def test_a_refusal_is_quoted_and_reaches_the_groups_answer_and_the_promise_becomes_a_note():
    saved = Pair()
    saved.logs(f"node node-{saved.asked} cannot be removed: {ODD}")
    assert (ODD in said(saved.why()), notes(saved.why()), saved.why().ends_at) == (True, [WAITING[1]], None)
    assert "autoscaler.refuses" in codes(saved.ask())


@pytest.mark.parametrize("later", ["line", "mark"])
def test_a_later_verdict_ends_a_refusal(later):
    saved = Pair()
    saved.logs(f"node node-{saved.asked} cannot be removed: {ODD}", age=200)
    if later == "line":
        saved.logs(f"node node-{saved.asked} may be removed", age=100)
    else:
        saved.mark("DeletionCandidateOfClusterAutoscaler", 100)
    assert outcome(saved.why()) == WAITING


def test_a_refusal_keeps_the_verdict_where_the_replay_explains_it():
    needed, young = Pair(), Pair(version="1.33.0")
    needed.here(cpu="3")
    needed.logs(f"Node node-{needed.asked} unremovable: cpu requested (75% of allocatable) is above the threshold")
    young.here("coredns", namespace="kube-system")["metadata"]["creationTimestamp"] = ago(600)
    young.logs(f"node node-{young.asked} cannot be removed: non-pdb-assigned kube-system pod present: coredns")
    assert [each.why().verdict for each in (needed, young)] == ["fine", "waiting"]


@pytest.mark.parametrize(("message", "verdict"), [(ODD, "held"), ("pods remaining after timeout", "waiting")])
def test_one_failed_removal_holds_unless_the_next_may_work(message, verdict):
    saved = Pair()
    assert saved.event(saved.node, "ScaleDownFailed", message).why().verdict == verdict


def failing(saved, text, ages=(30, 20, 10), origin="static_autoscaler.go", level="E", then=""):
    for age in ages:
        saved.logs(text, age, level, origin)
        if then:
            saved.logs(then, age, "I")
    return saved


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({}, "autoscaler.halted"),
        ({"origin": "reflector.go"}, "autoscaler.halted"),
        ({"ages": (20, 10)}, WAITING[1]),
        ({"ages": (930, 920, 910)}, WAITING[1]),
        ({"level": "W"}, WAITING[1]),
        ({"origin": "reflector.go", "then": "Calculating unneeded nodes"}, WAITING[1]),
    ],
)
def test_only_an_error_that_keeps_the_loop_from_getting_through_halts_it(how, expected):
    assert codes(failing(Pair(), f"Failed to do a thing: {ODD}", **how).why()) == [expected]


def test_a_scale_up_that_fails_in_every_loop_keeps_it_from_scale_down():
    saved = failing(Pair(), f"Failed to scale up: {ODD}", then="Final scale-up plan: [{workers 2->3}]")
    assert outcome(saved.why()) == REFUSED
    assert outcome(saved.logs("Calculating unneeded nodes", 5, "I").why()) == WAITING


def test_a_scale_down_that_keeps_failing_holds_though_the_loop_gets_that_far():
    assert outcome(failing(Pair(), f"Failed to scale down: {ODD}", then="Starting scale down").why()) == REFUSED


@pytest.mark.parametrize(
    ("age", "flags", "verdict"),
    [(60, [], "waiting"), (3600, [], "held"), (3600, ["--write-status-configmap=false"], "waiting")],
)
def test_a_ready_autoscaler_that_no_longer_writes_its_status_has_stopped(age, flags, verdict):
    saved = Pair(*flags)
    text = f"time: {ago(age).replace('T', ' ').replace('Z', ' +0000 UTC')}\nautoscalerStatus: Running\n"
    meta = m.metadata("cluster-autoscaler-status", "kube-system")
    saved.objects.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": {"status": text}})
    assert saved.why().verdict == verdict


def pending(*flags, age=10, **spec):
    saved = SavedGroup(1, flags=flags)
    saved.waiting = saved.pod("web", **spec)
    saved.waiting["metadata"]["creationTimestamp"] = ago(age)
    return saved


@pytest.mark.parametrize(
    ("reasons", "expected"),
    [(f"1 {ODD}", REFUSED), ("1 in backoff after failed scale-up", ("waiting", "launch.awaited"))],
)
def test_the_autoscalers_no_to_a_pod_outranks_the_fit_check(reasons, expected):
    saved = pending()
    saved.event(saved.waiting, "NotTriggerScaleUp", f"pod didn't trigger scale-up: {reasons}", age=5)
    assert outcome(saved.ask("pod/web")) == expected


def test_a_full_group_among_other_reasons_is_not_taken_for_the_pods_own():
    saved = pending().without("AutoScalingGroups")
    reasons = "1 max node group size reached, 2 node(s) had untolerated taint {gpu: true}"
    saved.event(saved.waiting, "NotTriggerScaleUp", f"pod didn't trigger scale-up: {reasons}", age=5)
    assert outcome(saved.ask("pod/web")) == REFUSED


def test_a_failing_loop_brings_no_node_either():
    assert codes(failing(pending(), f"Failed to fix node group sizes: {ODD}").ask("pod/web"))[0] == "autoscaler.halted"


@pytest.mark.parametrize(
    "condition",
    [
        m.condition("AbleToScale", False, "Unheard", ODD),
        m.condition("ScalingActive", False, "Unheard", ODD),
        m.condition("ScalingLimited", True, "Unheard", ODD),
    ],
    ids=lambda each: each["type"],
)
def test_an_hpa_at_its_minimum_is_not_fine_against_its_own_condition(condition):
    report = Saved(2, m.resource("cpu", 80)).status(condition, metrics=[reported("cpu", 5)]).ask()
    assert (outcome(report), ODD in said(report)) == (REFUSED, True)


def test_an_hpas_warning_counts_only_while_no_condition_has_taken_it_back():
    def asked(reason):
        saved = Saved(2, m.resource("cpu", 80)).status(m.condition("ScalingActive", True))
        return saved.event(saved.hpa, reason, ODD, type="Warning").ask().verdict

    assert (asked("Unheard"), asked("FailedGetResourceMetric")) == ("held", "fine")


def test_a_quota_that_keeps_pods_from_being_made_holds_the_workload_short():
    saved = Saved(2, m.resource("cpu", 80))
    saved.workload["status"] |= {"replicas": 1, "updatedReplicas": 1}
    saved.workload["status"]["conditions"] = [m.condition("ReplicaFailure", True, "FailedCreate", "exceeded quota")]
    assert (outcome(saved.ask()), saved.ask().wants) == (REFUSED, "more")


@pytest.mark.parametrize(("age", "verdict"), [(60, "held"), (3000, "waiting")])
def test_a_failed_activity_outranks_a_policy_that_is_due(age, verdict):
    saved = SavedGroup(4).tracking(alarm={"StateUpdatedTimestamp": ago(30)})
    saved.activity("Could not scale to desired capacity", age, "Cancelled", message=ODD)
    assert saved.ask().verdict == verdict
