from datetime import timedelta

import pytest

from bot.commands.prose import told
from playbooks.model import keda
from tests import manifests as m
from tests.saved import NOW, Saved, ago, ask, change, codes, notes, offers, outcome

QUEUE = {"type": "rabbitmq", "metadata": {"value": "100", "host": "amqp://user:hunter2@rabbit"}}
ACTIVE, INACTIVE = m.condition("Active", True), m.condition("Active", False)


def consumer(count, backlog, *conditions, annotations=None, last_active=10, **spec):
    minimum = spec.setdefault("minReplicaCount", 0)
    saved = Saved(count, m.external("s0-rabbitmq", m.average("100")), minimum=max(1, minimum))
    saved.under_keda(QUEUE, conditions=conditions, status={"lastActiveTime": ago(last_active)}, **spec)
    saved.scaled_object["metadata"]["annotations"] = annotations or {}
    return saved.external("s0-rabbitmq", backlog)


def test_zero_is_a_normal_state_under_keda():
    assert outcome(consumer(0, 0, INACTIVE).ask()) == ("fine", "hpa.at-min")


def test_a_trickle_holds_the_last_replica_but_real_work_does_not():
    held = consumer(1, 2, ACTIVE).ask()
    assert outcome(held) == ("held", "keda.active")
    assert change(held.fixes[0])[1:] == ['spec.triggers[0].metadata.activationValue: (not set) → "2"']
    assert "hunter2" not in repr(held)
    assert outcome(consumer(1, 60, ACTIVE).ask()) == ("fine", "keda.active")


def test_the_cooldown_ends_at_its_time_and_holds_once_it_is_overdue():
    waiting = consumer(4, 0, INACTIVE, last_active=100).ask()
    assert (outcome(waiting), waiting.ends_at) == (("waiting", "keda.cooldown"), NOW + timedelta(seconds=200))
    assert outcome(consumer(1, 0, INACTIVE, last_active=3600).ask()) == ("held", "keda.cooldown")


def test_the_cooldown_plays_no_part_above_a_minimum():
    assert codes(consumer(6, 0, INACTIVE, minReplicaCount=2, cooldownPeriod=3600).ask()) == ["hpa.stabilizing"]


def test_a_failing_trigger_keeps_keda_from_going_idle():
    report = consumer(1, 0, INACTIVE, m.condition("Ready", False, "TriggerError", "Triggers are not working")).ask()
    assert (outcome(report), offers(report)) == (("held", "hpa.metric-failing"), [])


@pytest.mark.parametrize(("written", "is_paused"), [("true", True), ("no", True), ("false", False), ("0", False)])
def test_any_pause_value_that_go_cannot_read_as_false_pauses(written, is_paused):
    assert ("keda.paused" in codes(consumer(3, 300, ACTIVE, annotations={keda.PAUSED: written}).ask())) == is_paused


def test_paused_scale_in_is_mended_on_the_annotation_not_on_the_hpa():
    saved = consumer(8, 150, ACTIVE, annotations={keda.PAUSED_SCALE_IN: "true"})
    saved.hpa["spec"]["behavior"] = {"scaleDown": {"selectPolicy": "Disabled"}}
    report = saved.ask()
    assert (outcome(report), offers(report)) == (("held", "keda.paused"), ["keda.patch"])
    assert report.fixes[0].effect.done_when.replicas == 2


def test_forced_activation_is_named():
    report = consumer(1, 0, ACTIVE, annotations={keda.FORCE_ACTIVATION: "true"}).ask()
    assert (outcome(report), offers(report)) == (("held", "keda.active"), ["keda.patch"])


def test_an_idle_count_above_zero_fights_the_hpas_minimum():
    report = consumer(4, 0, INACTIVE, minReplicaCount=4, idleReplicaCount=1, last_active=3600).ask()
    assert outcome(report) == ("held", "keda.misconfigured")
    assert change(report.fixes[0])[1:] == ["spec.minReplicaCount: 4 → 1", "spec.idleReplicaCount: 1 → (removed)"]


@pytest.mark.parametrize(("count", "cpu", "is_holding"), [(1, 5, True), (5, 82, False)])
def test_resource_triggers_alone_never_reach_zero(count, cpu, is_holding):
    trigger = {"type": "cpu", "metadata": {"value": "80"}}
    report = (
        Saved(count, m.resource("cpu", 80), cpu=cpu, minimum=1)
        .under_keda(trigger, conditions=[ACTIVE], minReplicaCount=0)
        .ask()
    )
    assert (codes(report) if is_holding else notes(report)) == ["keda.misconfigured"]


def test_a_cron_window_waits_until_its_end_in_its_own_time_zone():
    window = {"timezone": "Asia/Tokyo", "start": "0 20 ? * *", "end": "30 23 * * *", "desiredReplicas": "6"}
    saved = Saved(6, m.external("s0-cron", m.average("1"))).external("s0-cron", 6)
    report = saved.under_keda({"type": "cron", "metadata": window}, conditions=[ACTIVE]).ask()
    assert (outcome(report), report.ends_at) == (("waiting", "keda.active"), NOW + timedelta(hours=2.5))


def test_fixes_for_a_keda_hpa_go_to_the_scaled_object():
    triggers = [{"type": name, "metadata": {"value": "80"}} for name in ("memory", "cpu")]
    saved = Saved(3, m.resource("cpu", 80), m.resource("memory", 80), memory=61).under_keda(*triggers)
    removal, raising = saved.ask().fixes
    assert (removal.kind, raising.kind) == ("keda.patch", "keda.patch")
    assert change(removal)[1] == 'spec.triggers[0]: {"metadata": {"value": "80"}, "type": "memory"} → (removed)'
    assert change(raising) == ["scaledobject/shop/web", 'spec.triggers[0].metadata.value: "80" → "92"']

    saved.others.clear()
    assert offers(saved.ask()) == []
    assert "change ScaledObject web" in saved.ask().findings[0].advice[0]


def test_no_fix_is_offered_while_keda_serves_a_fallback():
    saved = consumer(8, 800, m.condition("Fallback", True), minReplicaCount=2)
    saved.hpa["spec"]["behavior"] = {"scaleDown": {"selectPolicy": "Disabled"}}
    assert (codes(saved.ask())[0], offers(saved.ask())) == ("keda.fallback", [])


def test_a_scaled_object_without_its_hpa_is_unknown_not_fine():
    saved = consumer(5, 500, ACTIVE)
    assert ask([saved.scaled_object, saved.workload]).verdict == "unknown"


def last_replica(trigger_type, value, cpu):
    trigger = {"type": trigger_type, "metadata": {"threshold": "100"}}
    saved = Saved(1, m.external("s0-x", m.average("100")), minimum=1, cpu=cpu).external("s0-x", value)
    return saved.under_keda(trigger, conditions=[ACTIVE], minReplicaCount=0).ask()


@pytest.mark.parametrize(
    ("trigger", "value", "cpu", "verdict", "fixes"),
    [
        ("kafka", 60, 5, "held", ["keda.patch"]),
        ("kafka", 6, 70, "fine", []),
        ("prometheus", 9, 5, "held", []),
        ("prometheus", "200m", 5, "held", ["keda.patch"]),
    ],
)
def test_going_to_zero_is_offered_only_where_nothing_is_being_served(trigger, value, cpu, verdict, fixes):
    report = last_replica(trigger, value, cpu)
    assert (outcome(report), offers(report)) == ((verdict, "keda.active"), fixes)


def test_a_latency_query_may_have_a_value_target():
    trigger = {"type": "prometheus", "metadata": {"threshold": "5", "query": "histogram_quantile(0.95, x)"}}
    saved = Saved(5, m.external("s0-prometheus", m.value("5"))).external("s0-prometheus", 8)
    assert codes(saved.under_keda(trigger).ask())[0] == "hpa.load"


def test_zero_is_held_where_keda_should_have_woken_it():
    assert outcome(consumer(0, 500, ACTIVE).ask()) == ("held", "hpa.target-zero")
    assert outcome(consumer(0, 0, INACTIVE, minReplicaCount=2).ask()) == ("held", "hpa.target-zero")


def test_a_pause_can_be_lifted_despite_a_fallback_from_before_it():
    assert offers(consumer(3, 0, m.condition("Fallback", True), annotations={keda.PAUSED: "true"}).ask()) == [
        "keda.patch"
    ]


def cron(start, end, replicas=4, **more):
    settings = {"timezone": "UTC", "start": start, "end": end, "desiredReplicas": str(replicas)}
    return {"type": "cron", "metadata": settings, **more}


@pytest.mark.parametrize(
    ("start", "end", "verdict", "hours"),
    [
        ("0 8 * * *", "0 18 * * *", "waiting", 6),
        ("0 8 * * 4", "0 18 * * *", "waiting", 54),
        ("0 8 * * *", "0 8 * * *", "held", None),
    ],
)
def test_a_cron_window_closes_only_at_an_end_that_a_start_follows_even_from_the_scaled_object_alone(
    start, end, verdict, hours
):
    report = ask([m.scaled_object(m.workload("web", "shop", 4), cron(start, end))])
    assert (outcome(report), report.ends_at) == ((verdict, "keda.active"), hours and NOW + timedelta(hours=hours))


@pytest.mark.parametrize(
    ("formula", "count", "expected"), [("max(day, q)", 4, "waiting"), ("q", 4, "fine"), ("day * 2", 8, "unknown")]
)
def test_a_formula_is_a_schedule_only_where_its_cron_trigger_gives_the_count(formula, count, expected):
    saved = Saved(count, m.external("composite-metric", m.average("1")), minimum=1).external("composite-metric", count)
    triggers = cron("0 8 * * *", "0 18 * * *", name="day"), QUEUE | {"name": "q"}
    saved.under_keda(*triggers, conditions=[ACTIVE], advanced={"scalingModifiers": {"formula": formula}})
    assert saved.ask().verdict == expected


@pytest.mark.parametrize(("count", "backlog", "is_held"), [(0, 500, True), (2, 500, True), (2, 200, False)])
def test_paused_scale_out_holds_only_a_workload_that_needs_more(count, backlog, is_held):
    report = consumer(count, backlog, ACTIVE, annotations={keda.PAUSED_SCALE_OUT: "true"}).ask()
    assert (codes(report)[0], offers(report)) == (("keda.paused", ["keda.patch"]) if is_held else ("hpa.load", []))


@pytest.mark.parametrize(("version", "is_blamed"), [("2.10.1", True), ("2.11.0", False)])
def test_a_cpu_trigger_beside_a_queue_kept_only_an_old_keda_from_zero(version, is_blamed):
    saved = consumer(1, 0, ACTIVE)
    saved.scaled_object["spec"]["triggers"].append({"type": "cpu", "metadata": {"value": "80"}})
    saved.hpa["metadata"]["labels"] = {"app.kubernetes.io/version": version}
    assert ("keda.misconfigured" in codes(saved.ask())) is is_blamed


def test_no_activation_threshold_is_offered_for_a_scaler_that_we_dont_know():
    saved = consumer(1, 2, ACTIVE)
    saved.scaled_object["spec"]["triggers"] = [{"type": "homemade-queue", "metadata": {"value": "100"}}]
    assert (outcome(saved.ask()), offers(saved.ask())) == (("held", "keda.active"), [])


def test_the_answer_says_when_an_active_trigger_would_let_go():
    assert [each.code for each in told(consumer(1, 60, ACTIVE).ask())] == ["keda.active"]


def window(start, end):
    hours = {"start": f"0 {start} * * *", "end": f"0 {end} * * *"}
    return {"type": "cron", "metadata": {"timezone": "UTC", "desiredReplicas": "4", **hours}}


@pytest.mark.parametrize(("second", "hours"), [((19, 22), 6), ((17, 22), 10), ((18, 6), None)])
def test_a_window_ends_with_the_last_that_takes_over_from_it(second, hours):
    report = ask([m.scaled_object(m.workload("web", "shop", 4), window(6, 18), window(*second))])
    assert (report.verdict, report.ends_at) == (("waiting", NOW + timedelta(hours=hours)) if hours else ("held", None))


def test_the_end_of_a_window_is_no_end_where_the_hpa_may_not_scale_down():
    advanced = {"horizontalPodAutoscalerConfig": {"behavior": {"scaleDown": {"selectPolicy": "Disabled"}}}}
    alone = m.scaled_object(m.workload("web", "shop", 4), window(8, 18), minReplicaCount=1, advanced=advanced)
    assert ask([alone]).verdict == "held"
