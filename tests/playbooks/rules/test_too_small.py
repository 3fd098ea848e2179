"""Workloads that are short of replicas, pods that can't start, and counts that swing."""

from datetime import timedelta

import pytest

from bot.commands.questions import why
from bot.commands.targets import Target
from playbooks.fixes.build import build
from playbooks.model.fix import Fix
from playbooks.model.history import Sample
from playbooks.model.report import Verdict
from tests import manifests as m
from tests.playbooks.rules.test_autoscaler_refuses import pending
from tests.saved import NOW, Saved, ago, codes, notes, offers, outcome, reported, world_of
from tests.saved_groups import SavedGroup

CPU, MEMORY = m.resource("cpu", 80), m.resource("memory", 80)


@pytest.mark.parametrize(("cpu", "raised"), [(120, 15), (400, 20)])
def test_real_load_at_the_maximum_is_held_and_the_fix_at_most_doubles_it(cpu, raised):
    report = Saved(10, CPU, cpu=cpu).ask()
    assert (outcome(report), report.wants) == (("held", "hpa.at-max", "hpa.load"), "more")
    assert [fix.request.edit.maximum for fix in report.fixes] == [raised]


def test_the_maximum_is_not_raised_once_the_load_has_gone_or_someone_else_has_raised_it():
    request = Saved(10, CPU, cpu=120).ask().fixes[0].request
    later = Saved(10, CPU, cpu=120), Saved(10, CPU, cpu=70), Saved(10, CPU, cpu=400, maximum=30)
    assert [isinstance(build(world_of(each.documents()), request), Fix) for each in later] == [True, False, False]


def test_load_that_the_maximum_just_covers_is_fine():
    assert (Saved(10, CPU, cpu=84).ask().verdict, Saved(10, CPU, cpu=84).ask().wants) == ("fine", None)


def test_a_maximum_that_a_memory_floor_or_an_absurd_target_reaches_is_not_raised():
    absurd = m.resource("memory", m.average("200m"))
    for saved in (Saved(10, CPU, MEMORY, memory=150), Saved(10, absurd), Saved(10, CPU, absurd, cpu=160)):
        assert (saved.ask().verdict, "hpa.set-bounds" in offers(saved.ask())) == ("held", False)


@pytest.mark.parametrize(
    ("taken", "maximum", "told"), [("1", 1, "have room"), ("3700m", 4, "up to 3 nodes"), ("3700m", 1, "no node will")]
)
def test_the_fix_says_whether_nodes_will_come(taken, maximum, told):
    cluster, saved = SavedGroup(1, maximum=maximum, flags=[]), Saved(2, CPU, cpu=400, maximum=2)
    cluster.pod("other", cluster.serving[0], requests={"cpu": taken})
    for pod in saved.pods:
        pod["spec"]["nodeName"] = f"node-{cluster.serving[0]}"
    cluster.objects += saved.documents()
    assert told in cluster.ask("hpa/web").fixes[0].effect.text


def with_pending_pods(cpu, age=3600, **group):
    cluster, saved = SavedGroup(1, flags=[], **group), Saved(2, CPU, cpu=cpu)
    for _ in range(2):
        saved.add_pod(phase="Pending", creationTimestamp=ago(age))["spec"]["nodeName"] = None
    saved.workload["spec"]["replicas"] = 4
    saved.workload["status"] |= {"replicas": 4, "updatedReplicas": 4}
    cluster.objects += saved.documents()
    return cluster.ask("hpa/web")


def test_a_workload_follows_its_pending_pods_to_their_cause():
    report = with_pending_pods(150, maximum=1)
    assert (outcome(report)[:3], report.wants) == (("held", "launch.at-max", "workload.pods-pending"), "more")
    assert offers(report) == ["asg.set-capacity"]


def test_pending_pods_wait_while_a_node_is_due_and_hold_when_none_comes():
    assert [with_pending_pods(150, age).verdict for age in (10, 3600)] == ["waiting", "held"]


def test_pending_pods_that_the_coming_scale_in_removes_hold_nothing():
    assert outcome(with_pending_pods(5, maximum=1)) == ("waiting", "hpa.stabilizing")


@pytest.mark.parametrize(
    ("state", "age", "warning", "verdict"),
    [
        ("ContainerCreating", 30, "", "waiting"),
        ("ContainerCreating", 300, "", "waiting"),
        ("ContainerCreating", 300, "no address", "held"),
        ("ContainerCreating", 3600, "", "held"),
        ("ImagePullBackOff", 300, "", "held"),
        ("CrashLoopBackOff", 30, "", "held"),
    ],
)
def test_a_bound_pod_that_does_not_start_is_never_fine(state, age, warning, verdict):
    saved = pending(age=age)
    saved.waiting["spec"]["nodeName"] = f"node-{saved.serving[0]}"
    saved.waiting["status"] = {"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": state}}}]}
    if warning:
        saved.event(saved.waiting, "FailedCreatePodSandBox", warning, type="Warning")
    report = saved.ask("pod/web")
    assert (outcome(report), report.findings[0].facts["said"]) == ((verdict, "pods.cannot-start"), warning or None)


def test_no_node_is_promised_for_an_expendable_pod_or_one_whose_port_a_daemon_has():
    assert outcome(pending(priority=-11).ask("pod/web")) == ("held", "launch.expendable")
    saved = pending()
    for pod in (each for each in saved.objects if each["kind"] == "Pod"):
        pod["spec"]["containers"][0]["ports"] = [{"hostPort": 9100}]
    assert outcome(saved.ask("pod/web")) == ("held", "launch.template-mismatch")


def test_a_delay_for_new_pods_is_a_wait_with_its_end():
    report = pending("--new-pod-scale-up-delay=10m", age=300).ask("pod/web")
    assert (outcome(report), (report.ends_at - NOW).total_seconds()) == (("waiting", "launch.awaited"), 420)


def swinging(times, sizes=(8, 2), window=0, age=300, metric=CPU):
    saved = Saved(2, metric, down={"stabilizationWindowSeconds": window}).external("rps_avg_15m", 1)
    for at, size in enumerate(sizes):
        last = age + 120 * (len(sizes) - at - 1)
        first = {"firstTimestamp": ago(last + 600 * (times - 1))}
        saved.event(saved.hpa, "SuccessfulRescale", f"New size: {size}; reason: x", times, last, **first)
    return saved


def test_a_count_flaps_from_its_third_swing_and_the_fix_outlasts_one():
    report = swinging(3).ask()
    assert (codes(report)[0], report.wants, report.fixes[0].request.edit.seconds) == ("hpa.flapping", None, 900)


@pytest.mark.parametrize(
    "saved", [swinging(2), swinging(5, (21, 20)), swinging(1, (4, 8, 12, 9, 6, 4, 2)), swinging(3, age=1800)]
)
def test_two_swings_a_small_wobble_one_peak_in_steps_and_a_past_bout_are_no_flapping(saved):
    assert saved.ask().verdict == "fine"


def test_flapping_is_a_note_once_the_window_is_long_enough_and_names_a_lagging_average():
    assert notes(swinging(4, window=900).ask()) == ["hpa.flapping"]
    lagging = swinging(4, metric=m.external("rps_avg_15m", m.average("10"))).ask()
    assert lagging.findings[0].facts["lagging"] == "rps_avg_15m"


def test_samples_show_flapping_where_the_events_are_gone():
    world = world_of(Saved(2, CPU).documents())
    sizes = enumerate([2, 6] * 4)
    world.history = lambda _: [
        Sample(at=NOW - timedelta(minutes=6 * at), verdict=Verdict.FINE, size=n) for at, n in sizes
    ]
    assert codes(why(world, Target("web")))[0] == "hpa.flapping"


def test_real_load_against_a_disabled_scale_up_is_held():
    saved = Saved(4, CPU, cpu=160, down={})
    saved.hpa["spec"]["behavior"]["scaleUp"] = {"selectPolicy": "Disabled"}
    assert outcome(saved.ask()) == ("held", "hpa.scale-up-disabled", "hpa.load")


@pytest.mark.parametrize(
    ("minimum", "condition", "first", "forecast"),
    [
        (0, m.condition("ScaledToZero", True), "hpa.rising", 9),
        (2, m.condition("ScaledToZero", True), "hpa.at-min", 2),
        (0, m.condition("ScalingActive", False, "ScalingDisabled"), "hpa.target-zero", 0),
    ],
)
def test_an_hpa_wakes_a_workload_only_from_its_own_zero(minimum, condition, first, forecast):
    saved = Saved(0, m.external("jobs", m.average("10")), minimum=minimum).external("jobs", 90)
    report = saved.status(condition).ask()
    assert (codes(report)[0], report.forecast_replicas) == (first, forecast)


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (["Max total nodes in cluster reached"], "held"),
        (["Pod shop/web is unschedulable", "Node group other is in backoff", "No expansion options"], "held"),
        (["Pod shop/web is unschedulable", "Node group workers is in backoff", "No expansion options"], "waiting"),
    ],
)
def test_only_its_own_groups_backoff_explains_why_the_log_brings_no_node(lines, verdict):
    saved = pending(age=20)
    for line in lines:
        saved.logs(line, 5, "I")
    assert saved.ask("pod/web").verdict == verdict


@pytest.mark.parametrize(
    ("cpu", "conditions", "seen", "expected"),
    [
        (120, [], None, ("fine", "hpa.load")),
        (400, [], None, ("waiting", "hpa.rising")),
        (120, [m.condition("ScalingLimited", True, "ScaleUpLimit")], None, ("waiting", "hpa.rising")),
        (400, [m.condition("AbleToScale", True, "ReadyForNewScale")], 400, ("held", "hpa.rising")),
    ],
)
def test_a_workload_far_short_of_its_load_is_not_fine(cpu, conditions, seen, expected):
    saved = Saved(2, CPU, cpu=cpu, maximum=20)
    saved.status(*conditions, metrics=[reported("cpu", seen)] if seen else [], rescaled=3600)
    assert outcome(saved.ask())[:2] == expected


@pytest.mark.parametrize(("maximum", "is_held"), [(4, True), (6, False)])
def test_a_group_at_its_maximum_under_load_is_held(maximum, is_held):
    alarm = {"ComparisonOperator": "GreaterThanThreshold"}
    report = SavedGroup(4, maximum=maximum).tracking(value=95, threshold=50, alarm=alarm).ask()
    assert ("asg.at-max" in codes(report), "asg.set-capacity" in offers(report)) == (is_held, is_held)


def test_a_percentage_of_zero_replicas_wakes_nothing():
    saved = Saved(0, m.external("jobs", m.average("10")), minimum=0).external("jobs", 90)
    saved.hpa["spec"]["behavior"] = {"scaleUp": {"policies": [m.policy("Percent", 100, 15)]}}
    assert outcome(saved.status(m.condition("ScaledToZero", True)).ask())[:2] == ("held", "hpa.rising")
