import pytest

from tests import manifests as m
from tests.saved import Saved, ago, ask, change, codes, notes, offers, outcome, reported

CPU, MEMORY = m.resource("cpu", 80), m.resource("memory", 80)
QUEUE = m.external("jobs", m.average("10"))


@pytest.mark.parametrize(("count", "percent"), [(2, 40), (3, 53), (4, 60), (5, 64), (10, 71)])
def test_the_stated_release_value_is_the_highest_at_which_a_replica_goes(count, percent):
    held = Saved(count, CPU, cpu=percent + 1, minimum=1).ask()
    assert held.verdict == "held"
    assert held.findings[0].facts["releases_at"] == f"{percent}%"
    assert Saved(count, CPU, cpu=percent, minimum=1).ask().forecast_replicas == count - 1


def test_floats_are_multiplied_in_the_controllers_order():
    assert Saved(25, m.resource("cpu", 50), cpu=56, maximum=50).ask().forecast_replicas == 29


def test_inside_the_band_it_is_tolerance_only_where_the_ratio_asks_for_fewer():
    assert outcome(Saved(20, CPU, cpu=73, maximum=30).ask()) == ("held", "hpa.tolerance")
    assert outcome(Saved(10, CPU, cpu=76).ask()) == ("held", "hpa.rounding")


def test_an_hpas_own_tolerance_overrides_the_controllers():
    assert Saved(20, CPU, cpu=73, maximum=30, down={"tolerance": "50m"}).ask().forecast_replicas == 19


def test_real_load_on_one_metric_makes_another_ones_rounding_a_note():
    report = Saved(3, CPU, MEMORY, cpu=82, memory=61).ask()
    assert (outcome(report), notes(report), offers(report)) == (("fine", "hpa.load"), ["hpa.rounding"], [])


def test_memory_is_a_floor_only_while_the_other_signals_are_idle():
    assert codes(Saved(4, CPU, MEMORY, cpu=10, memory=82).ask()) == ["hpa.memory-floor"]
    assert codes(Saved(4, CPU, MEMORY, cpu=55, memory=82).ask()) == ["hpa.load"]


def test_an_hpa_on_memory_alone_is_judged_by_cpu_usage_and_keeps_its_last_metric():
    report = Saved(4, MEMORY, cpu=3, memory=70).ask()
    assert codes(report) == ["hpa.memory-floor", "hpa.rounding"]
    assert offers(report) == ["hpa.set-target"]
    assert codes(Saved(4, MEMORY, cpu=60, memory=70).ask()) == ["hpa.rounding"]


def test_nothing_about_a_metric_holds_an_hpa_at_its_minimum():
    assert outcome(Saved(2, CPU, MEMORY, cpu=3, memory=70).ask()) == ("fine", "hpa.at-min")


@pytest.mark.parametrize(
    ("minimum", "maximum", "verdict", "fixes"),
    [
        (3, 9, "fine", []),
        (6, 9, "fine", ["hpa.set-bounds"]),
        (4, 4, "held", ["hpa.set-bounds"]),
        (16, 30, "held", ["hpa.set-bounds"]),
    ],
)
def test_a_minimum_holds_when_it_is_pinned_or_far_above_the_need(minimum, maximum, verdict, fixes):
    report = Saved(minimum, CPU, minimum=minimum, maximum=maximum).ask()
    assert (outcome(report), offers(report)) == ((verdict, "hpa.at-min"), fixes)


@pytest.mark.parametrize(
    ("count", "forecast", "expected"), [(14, 10, ("waiting", "hpa.at-max")), (1, 2, ("fine", "hpa.at-min"))]
)
def test_outside_its_bounds_the_hpa_goes_to_the_bound_whatever_the_metrics_say(count, forecast, expected):
    report = Saved(count, CPU, cpu=400).ask()
    assert (report.forecast_replicas, outcome(report)) == (forecast, expected)


def test_a_sidecar_is_blamed_only_where_it_drives_the_figure():
    def with_usage(containers, usage):
        return Saved(
            4, m.resource("cpu", 50), containers=containers, cpu=dict(zip(containers, usage, strict=True))
        ).ask()

    skewed = with_usage(("linkerd-proxy", "shop"), (95, 7))
    assert codes(skewed) == ["hpa.sidecar-skew"]
    assert 'spec.metrics[0].containerResource.container: (not set) → "shop"' in change(skewed.fixes[0])
    assert codes(with_usage(("shop", "linkerd-proxy"), (95, 7))) == ["hpa.load"]
    assert codes(with_usage(("web", "splunk-forwarder"), (7, 95))) == ["hpa.sidecar-skew"]
    assert codes(with_usage(("web", "php"), (7, 95))) == ["hpa.load"]
    assert codes(with_usage(("envoy", "shutdown-manager"), (95, 7))) == ["hpa.load"]


@pytest.mark.parametrize(
    ("name", "code"),
    [("orders_waiting", "hpa.value-target"), ("messages_per_second", "hpa.value-target"), ("p95_latency", "hpa.load")],
)
def test_a_value_target_is_wrong_only_for_work_that_pods_share(name, code):
    assert codes(Saved(10, m.external(name, m.value("30")), maximum=20).external(name, 45).ask())[0] == code


def test_a_negative_external_value_is_absurd_and_drives_to_the_maximum():
    report = Saved(10, QUEUE).external("jobs", -1).ask()
    assert (outcome(report), report.forecast_replicas) == (("held", "hpa.metric-absurd", "hpa.at-max"), 10)


@pytest.mark.parametrize(("written", "meant"), [("64", "64Mi"), ("1", "1024Mi")])
def test_a_memory_target_without_a_unit_gets_the_unit_that_fits_the_usage(written, meant):
    report = Saved(10, m.resource("memory", m.average(written)), memory=40).ask()
    assert codes(report)[0] == "hpa.metric-absurd"
    assert change(report.fixes[0])[1].endswith(f'→ "{meant}"')


def test_failed_and_pending_pods_hold_nothing():
    saved = Saved(6, CPU, cpu=20)
    for phase in ("Failed", "Pending") * 4:
        saved.add_pod(phase=phase)
    assert (saved.ask().forecast_replicas, codes(saved.ask())) == (2, ["hpa.stabilizing"])


@pytest.mark.parametrize(("age", "verdict"), [(3600, "held"), (40, "waiting")])
def test_running_pods_without_samples_hold_unless_they_are_new_and_are_never_deleted(age, verdict):
    saved = Saved(4, CPU, cpu=30)
    saved.pods, saved.samples = saved.pods[:2], saved.samples[:2]
    saved.add_pod(cpu=None, age=age)
    saved.add_pod(cpu=None, age=age)
    assert (outcome(saved.ask()), offers(saved.ask())) == ((verdict, "hpa.unmeasured-pods"), [])


def test_a_finished_pod_without_requests_blinds_the_hpa_and_may_be_deleted():
    saved = Saved(6, CPU)
    saved.add_pod(phase="Failed", owner=("Job", "migrate"))["spec"]["containers"] = [m.container("task")]
    report = saved.ask()
    assert outcome(report) == ("held", "hpa.missing-request", "hpa.metric-failing")
    assert "Job migrate" in report.findings[0].summary
    assert (change(report.fixes[0]), report.fixes[0].effect.done_when.replicas) == (["delete pod/shop/web-6"], 2)


def test_a_renamed_container_is_named_and_the_metric_is_pointed_at_the_new_one():
    report = Saved(6, m.resource("cpu", 80, "old-name")).ask()
    assert "no pod has a container named old-name" in report.findings[0].summary
    assert change(report.fixes[0])[1] == 'spec.metrics[0].containerResource.container: "old-name" → "app"'


def failing_queue(count, cpu, *more, **hpa):
    broken = m.condition(
        "ScalingActive", False, "FailedGetExternalMetric", "unable to get external metric shop/jobs/nil"
    )
    return Saved(count, CPU, QUEUE, *more, cpu=cpu, **hpa).status(broken, metrics=[reported("cpu", cpu), {"type": ""}])


def test_a_failing_metric_vetoes_the_descent_and_is_never_offered_for_removal():
    report = failing_queue(8, cpu=5).ask()
    assert (outcome(report), report.forecast_replicas, offers(report)) == (("held", "hpa.metric-failing"), 8, [])


@pytest.mark.parametrize(("count", "cpu", "code"), [(8, 85, "hpa.load"), (2, 5, "hpa.at-min")])
def test_a_failing_metric_is_a_note_where_nothing_could_go_anyway(count, cpu, code):
    report = failing_queue(count, cpu).ask()
    assert (outcome(report), notes(report)) == (("fine", code), ["hpa.metric-failing"])


def api_service(group, backend, available=True):
    return {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": f"v1beta1.{group}"},
        "spec": {"group": group, "service": {"namespace": "monitoring", "name": backend}},
        "status": {"conditions": [m.condition("Available", available, "MissingEndpoints")]},
    }


@pytest.mark.parametrize(
    ("service", "first"),
    [
        (api_service("external.metrics.k8s.io", "keda-operator-metrics-apiserver"), "hpa.metrics-api"),
        (api_service("external.metrics.k8s.io", "adapter", available=False), "hpa.metrics-api"),
        (api_service("external.metrics.k8s.io", "adapter"), "hpa.metric-failing"),
        (api_service("custom.metrics.k8s.io", "adapter", available=False), "hpa.metric-failing"),
    ],
)
def test_the_metrics_api_is_blamed_only_when_it_is_the_failing_metrics_own(service, first):
    assert codes(ask([*failing_queue(8, cpu=5).documents(), service]))[0] == first


def test_a_password_in_a_controllers_error_is_not_quoted():
    error = "unable to get external metric shop/jobs/nil: dial amqp://guest:hunter2@rabbit:5672 failed"
    summary = (
        failing_queue(8, cpu=5)
        .event({"kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}}, "FailedGetExternalMetric", error)
        .ask()
        .findings[0]
        .summary
    )
    assert "amqp://guest:[removed]@rabbit:5672" in summary


def test_hpas_of_different_workloads_clash_when_one_selects_the_others_pods():
    saved = Saved(6, CPU)
    other = m.workload("admin", "shop", 2)
    saved.others += [other, m.hpa(other, CPU)]
    assert "hpa.duplicate" not in codes(saved.ask())
    other["spec"]["selector"] = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    assert (outcome(saved.ask()), saved.ask().forecast_replicas) == (("held", "hpa.duplicate"), 6)


def test_a_terminating_pod_is_left_out_of_the_sum():
    saved = Saved(3, CPU, cpu=81)
    saved.add_pod(cpu=0, deletionTimestamp=ago(-20))
    line = saved.ask().metrics[0]
    assert (line.reading, line.pods["ignored"]) == ("81%, target 80%", ["web-3"])


def test_a_metric_without_a_value_or_a_status_is_unknown_not_fine():
    report = Saved(2, CPU, QUEUE).ask()
    assert (report.verdict, report.forecast_replicas) == ("unknown", None)
    assert "no value for jobs" in report.headline
    assert "metric jobs" in [unread.source for unread in report.unread]


def test_half_of_the_pods_are_not_taken_for_all_of_them():
    saved = Saved(6, CPU, cpu=70).status(metrics=[reported("cpu", 70)])
    saved.pods = saved.pods[:3]
    report = saved.ask()
    assert (outcome(report), report.metrics[0].is_estimate) == (("held", "hpa.rounding"), True)
    assert "only 3 of 6" in report.unread[0].reason


def test_a_total_rebuilt_from_the_status_is_not_rounded_up_into_another_replica():
    shown = {"type": "External", "external": {"metric": {"name": "jobs"}, "current": {"averageValue": "4286m"}}}
    assert Saved(7, QUEUE).status(metrics=[shown]).ask().forecast_replicas == 3


def test_a_value_target_that_keeps_busy_pods_is_load():
    assert (
        codes(Saved(5, m.external("sessions", m.value("70")), cpu=90).external("sessions", 90).ask())[0] == "hpa.load"
    )


def test_memory_alone_is_judged_without_a_cpu_request_and_is_unknown_without_cpu_usage():
    saved = Saved(10, MEMORY, cpu=1, memory=95).status(metrics=[reported("memory", 95)])
    for pod in saved.pods:
        del pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]
    assert outcome(saved.ask()) == ("held", "hpa.memory-floor", "hpa.at-max")
    assert ask([saved.hpa]).verdict == "unknown"
    assert ask([Saved(2, MEMORY).status(metrics=[reported("memory", 82)]).hpa]).verdict == "fine"


def test_a_memory_request_in_thousandths_of_a_byte_shows_in_the_hpa_alone():
    saved = Saved(10, MEMORY).status(metrics=[reported("memory", 104857600)])
    assert outcome(ask([saved.hpa]))[:2] == ("held", "hpa.metric-absurd")


def test_an_hpa_that_cannot_find_its_target_is_no_rival():
    saved = Saved(2, CPU)
    lost = {"status": {"conditions": [m.condition("AbleToScale", False, "FailedGetScale")]}}
    saved.others.append(m.hpa(saved.workload | {"apiVersion": "extensions/v1beta1"}, CPU, name="old") | lost)
    assert saved.ask("hpa/web").verdict == "fine"


def test_pods_that_are_all_new_wait_for_their_first_samples():
    blind = m.condition("ScalingActive", False, "FailedGetResourceMetric", "no metrics returned")
    saved = Saved(2, CPU, cpu=None).status(blind)
    assert saved.ask().verdict == "held"
    for pod in saved.pods:
        pod["status"]["startTime"] = ago(20)
    assert outcome(saved.ask())[:2] == ("waiting", "hpa.metric-failing")
