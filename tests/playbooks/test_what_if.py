import pytest

from bot.commands.targets import parse_target
from bot.commands.what_if import what_if
from bot.errors import BadInput
from tests import manifests as m
from tests import saved
from tests.saved import Saved

CPU, MEMORY = m.resource("cpu", 80), m.resource("memory", 80)
QUEUE = m.external("s0-rabbitmq-orders", m.average("10"))


def ask(web, settings, target="web"):
    documents = web.documents() if isinstance(web, Saved) else web
    return what_if(saved.world_of(documents), parse_target([target], None), settings.split())


def refusal(web, settings, target="web"):
    with pytest.raises(BadInput) as raised:
        ask(web, settings, target)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def told(outcome):
    return " ".join(outcome.remarks)


def held():
    return Saved(3, CPU, MEMORY, cpu=14, memory=61)


def consumer(replicas=4, waiting=40, active=True, **spec):
    web = Saved(replicas, QUEUE, minimum=1).external("s0-rabbitmq-orders", waiting)
    conditions, status = [m.condition("Active", active)], {"lastActiveTime": saved.ago(100)}
    return web.under_keda({"type": "rabbitmq"}, conditions=conditions, status=status, **spec)


def test_a_target_that_is_not_enough_names_the_one_that_is():
    outcome = ask(held(), "memory=90")
    assert (
        outcome.headline == "With a memory target of 90%, shop/web would stay at 3 replicas: memory still asks for 3."
    )
    assert outcome.changes == ("memory target: 80% → 90%",)
    assert outcome.metrics[0].arithmetic == "ceil(3 × 61/90) = 3"
    assert "at a target of 92% or more" in told(outcome)
    assert [ask(held(), f"memory={target}").replicas_after for target in (91, 92)] == [3, 2]


def test_the_lowest_releasing_request_is_exact():
    assert "a request of 113Mi or more" in told(ask(held(), "requests.memory=105Mi"))
    assert [ask(held(), f"requests.memory={size}Mi").replicas_after for size in (112, 113)] == [3, 2]


@pytest.mark.parametrize(
    ("settings", "change", "count"),
    [
        ("MEMORY=95%", "memory target: 80% → 95%", 2),
        ("mem = 200mi", "memory target: 80% → 200Mi", 2),
        ("memory=OFF, minReplicas=1", "memory target: 80% → off", 1),
        ("cpu=7m", "cpu target: 80% → 7m", 6),
        ("cpu=10", "cpu target: 80% → 10%", 5),
        ("min=5", "minimum: 2 → 5", 5),
        ("maxReplicas=2", "maximum: 10 → 2", 2),
        ("memory-request=1gi", "memory request: 100Mi → 1Gi", 2),
        ("app.requests.cpu=10m", "cpu request: 100m → 10m", 6),
        ("window=1m", "scale-down window: 300s → 60s", 3),
        ("tolerance=5%", "scale-down tolerance: 0.1 → 0.05", 3),
    ],
)
def test_settings_as_people_type_them(settings, change, count):
    outcome = ask(held(), settings)
    assert (outcome.changes[0], outcome.replicas_now, outcome.replicas_after) == (change, 3, count)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("", "shop/web takes cpu, memory, min, max"),
        ("memroy=90", "Did you mean memory? shop/web takes cpu, memory"),
        ("memory=", "is not setting=value"),
        ("memory=0", "above 0"),
        ("memory=-5", "above 0"),
        ("memory=90.5", "whole percentage"),
        ("cpu=0.5", "a percentage or cores"),
        ("cpu=1Gi", "such as 500m"),
        ("requests.cpu=200", "200 cores"),
        ("requests.memory=512", "less than 1Mi"),
        ("db.requests.cpu=1", "No container named db"),
        ("min=two", "whole number"),
        ("min=11", "above the maximum (10)"),
        ("min=0", "external or object metric"),
        ("max=0", "at least 1"),
        ("min=1 minReplicas=2", "repeats"),
        ("requests.cpu=1 app.cpu-request=2", "repeats"),
        ("cpu=off memory=off", "every metric"),
        ("window=2h", "one hour"),
        ("window=soon", "a duration"),
        ("tolerance=5", "below 1"),
    ],
)
def test_refusals_name_the_cause(settings, cause):
    assert cause in refusal(held(), settings)


def test_only_what_an_hpa_scales_can_be_asked():
    assert "has no HPA" in refusal(Saved(3), "min=1")
    assert "is a node" in refusal(held(), "min=1", "node/a")
    assert "an Auto Scaling group" in refusal(held(), "min=1", "asg/workers")


def test_the_window_sets_the_time_and_the_tolerance_the_count():
    assert [ask(Saved(6, CPU), f"window={window}").within_seconds for window in (0, 60)] == [15, 60]
    near = Saved(20, CPU, cpu=74, maximum=30)
    assert [ask(near, f"tolerance={each}").replicas_after for each in (0.1, 0.05)] == [20, 19]


def test_memory_above_its_target_climbs_to_the_maximum():
    outcome = ask(held(), "memory=50")
    assert outcome.replicas_after == 10
    assert "3 → 4 → 5 → 7 → 9 → 10" in told(outcome)


def test_a_rise_obeys_the_scale_up_rules():
    def rise(**rules):
        web = Saved(2, CPU, cpu=60)
        web.hpa["spec"]["behavior"] = {"scaleUp": rules}
        outcome = ask(web, "cpu=20")
        return outcome.replicas_after, outcome.within_seconds

    assert rise() == (6, 15)
    assert rise(stabilizationWindowSeconds=120) == (6, 120)
    assert rise(policies=[m.policy("Pods", 1, 60)]) == (6, 180)
    assert rise(selectPolicy="Disabled") == (2, None)


def test_a_failing_metric_blocks_a_fall_but_not_a_rise():
    web = Saved(4, CPU, m.external("lag", m.average("10")), cpu=20)
    web.status(m.condition("ScalingActive", False, "FailedGetExternalMetric", "no such metric"))
    assert "lag is failing, which blocks any scale-down" in ask(web, "lag=100").headline
    assert [ask(web, each).replicas_after for each in ("cpu=90", "cpu=10", "lag=off")] == [4, 8, 2]


def test_a_request_cures_a_missing_one_only_in_the_container_that_lacks_it():
    web = Saved(4, CPU, containers=("app", "istio-proxy"))
    for pod in web.pods:
        del pod["spec"]["containers"][1]["resources"]["requests"]["cpu"]
    wrong, right = ask(web, "requests.cpu=200m"), ask(web, "istio-proxy.requests.cpu=100m")
    assert (wrong.replicas_after, right.replicas_after) == (4, 2)
    assert "istio-proxy.requests.cpu=" in told(wrong)
    assert right.changes == ("cpu request for istio-proxy: none → 100m",)


def test_doubt_about_the_container_or_the_metric_is_asked_back():
    web = Saved(3, m.resource("cpu", 80, "api"), m.resource("cpu", 80, "jobs"), containers=("api", "jobs"))
    assert "api.requests.cpu or jobs.requests.cpu" in refusal(web, "requests.cpu=1")
    assert "api.cpu or jobs.cpu" in refusal(web, "cpu=50")
    assert ask(web, "jobs.cpu=50").changes == ("cpu target for jobs: 80% → 50%",)


def test_a_request_above_the_limit_or_without_effect_is_pointed_out():
    web = Saved(3, CPU)
    web.pods[0]["spec"]["containers"][0]["resources"]["limits"] = {"memory": "128Mi"}
    remarks = told(ask(web, "requests.memory=1Gi"))
    assert "limit of 128Mi" in remarks
    assert "the HPA ignores it" in remarks


def test_status_alone_gives_an_estimate_and_no_guess():
    web = Saved(4, CPU).status(metrics=[saved.reported("cpu", 80)])
    for documents in ([web.hpa, web.workload], [web.hpa, web.workload, *web.pods]):
        for settings in ("requests.cpu=200m", "cpu=160m", "cpu=160"):
            outcome = ask(documents, settings)
            assert (outcome.replicas_after, outcome.metrics[0].is_estimate) == (2, True)
    assert "would probably shrink" in ask([web.hpa], "cpu=160").headline
    assert [ask([web.hpa], each).replicas_after for each in ("requests.cpu=200m", "cpu=160m")] == [None, None]


def test_a_template_that_the_status_contradicts_is_not_used():
    figures = saved.reported("cpu", 80)
    figures["resource"]["current"]["averageValue"] = "160m"  # pods request twice what the template does
    web = Saved(4, CPU).status(metrics=[figures])
    assert ask([web.hpa, web.workload], "requests.cpu=200m").replicas_after is None


@pytest.mark.parametrize(
    ("incident", "doubt"), [("git-puts-the-count-back", "overwriting"), ("valid-policy-never-acts", "isn't following")]
)
def test_a_count_that_defies_the_arithmetic_gets_no_promise(incident, doubt):
    outcome = what_if(*saved.incident(saved.INCIDENTS / "replicas" / incident), ["min=3"])
    assert "would in theory shrink" in outcome.headline
    assert doubt in outcome.remarks[0]


def test_keda_metrics_go_by_their_trigger_too():
    for name in ("s0-rabbitmq-orders", "rabbitmq"):
        outcome = ask(consumer(), f"{name}=20")
        assert outcome.replicas_after == 2
        assert "make the change in ScaledObject web" in told(outcome)


def test_keda_owns_the_step_to_and_from_zero():
    assert ask(consumer(waiting=1), "min=0").replicas_after == 1
    idle = ask(consumer(waiting=0, active=False), "min=0")
    assert (idle.replicas_after, idle.within_seconds) == (0, 230)
    asleep = consumer(0, 0, active=False, minReplicaCount=0)
    assert [ask(asleep, each).replicas_after for each in ("rabbitmq=1", "min=2")] == [0, 2]


def test_a_pause_holds_and_a_fallback_hides_the_load():
    paused, falling_back = consumer(), consumer()
    paused.scaled_object["metadata"]["annotations"] = {"autoscaling.keda.sh/paused": "true"}
    falling_back.scaled_object["status"]["conditions"].append(m.condition("Fallback", True))
    assert ask(paused, "rabbitmq=20").headline.endswith("stay at 4 replicas: ScaledObject web is paused.")
    assert ask(falling_back, "rabbitmq=20").replicas_after is None
