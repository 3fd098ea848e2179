"""Plans on real Redis and the real API server, with a clock of our own. Its audit log counts the writes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from bot.commands.targets import Target
from bot.errors import BadInput
from bot.sources.cluster import writer
from bot.sources.connection import Cluster
from bot.sources.writes import WriteRefused
from bot.store.records import State, StepState
from bot.store.store import Store
from tests import manifests as m
from tests.lab.bot_process import APPROVER, documented_rules
from tests.lab.incidents import settle, stage, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.office import Crash, Office

ONE_PATCH = [("patch", "horizontalpodautoscalers", 200)]


@pytest.fixture
def office(cluster, redis_server, namespace):
    return Office(cluster, Store(redis_server.url), Target("checkout", namespace=namespace))


@pytest.fixture
def hpa(plane, namespace):
    return three_replicas_for_days(plane, namespace)[1]


@pytest.fixture
def writes(plane, namespace):
    return lambda: plane.writes_by_scalewhy(namespace)


def test_an_unapproved_rejected_or_expired_plan_writes_nothing(office, hpa, writes):
    waiting, rejected = office.propose(), office.propose()
    assert office.look(waiting).state is State.PROPOSED
    office.desk.decide(rejected.id, APPROVER, "2.0", approve=False)
    with pytest.raises(BadInput, match="already rejected"):
        office.desk.decide(rejected.id, APPROVER, "2.0", approve=True)
    assert office.look(rejected).state is State.REJECTED

    office.ahead += timedelta(minutes=15)
    with pytest.raises(BadInput, match="expired"):
        office.desk.decide(waiting.id, APPROVER, "2.0", approve=True)
    assert office.look(waiting).state is State.EXPIRED
    assert (writes(), office.store.claim_due("lab", office.clock() + timedelta(days=9), timedelta())) == ([], None)


def test_racing_approvals_and_workers_make_one_write(office, hpa, writes):
    plan = office.propose()

    def approve_and_run(_):
        try:
            office.desk.decide(plan.id, APPROVER, "2.0", approve=True)
        except BadInput:
            return False
        finally:
            office.look(plan)
        return True

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(approve_and_run, range(8))) == 1
    wait_for(lambda: office.look(plan).state is State.VERIFIED)
    assert writes() == ONE_PATCH


def test_an_edit_or_a_replacement_after_the_card_stops_the_write(plane, office, hpa, writes):
    edited, replaced = office.approved(), office.approved()
    plane.patch(hpa, {"spec": {"metrics": [m.resource("cpu", 80), m.resource("memory", 85)]}})
    outcome = office.look(edited).outcome
    assert outcome.startswith("Nothing was written:")
    assert "85 → 92" in outcome

    plane.call("DELETE", plane.path(hpa))
    plane.apply(hpa)
    assert "was replaced" in office.look(replaced).outcome
    assert writes() == []


def test_the_write_itself_has_preconditions(plane, office, hpa, cluster):
    step = office.propose("hpa.remove-metric").fix.steps[0]
    plane.patch(hpa, {"spec": {"metrics": [m.resource("memory", 80)]}})
    with pytest.raises(WriteRefused, match="has been changed meanwhile"):
        writer.send(cluster.api, step)
    assert plane.get(hpa)["spec"]["metrics"] == [m.resource("memory", 80)]


def test_a_monitoring_outage_after_the_card_stops_the_write(plane, namespace, office, hpa, writes):
    plan = office.approved("hpa.remove-metric")
    del plane.metrics.usage[namespace]
    assert "may only be down for now" in office.look(plan).outcome
    assert writes() == []


@pytest.mark.parametrize("was_sent", [True, False])
def test_after_a_crash_at_the_call_the_real_state_settles_the_step(office, hpa, writes, monkeypatch, was_sent):
    plan, send = office.approved(), writer.send

    def send_and_crash(*arguments):
        if was_sent:
            send(*arguments)
        raise Crash

    with monkeypatch.context() as patched, pytest.raises(Crash):
        patched.setattr(writer, "send", send_and_crash)
        office.look(plan)
    assert office.store.plan(plan.id).journal[0].state is StepState.SENT
    assert office.look(plan).state is (State.WATCHING if was_sent else State.APPROVED)
    settled = office.look(plan, minutes=2)
    assert settled.journal[0].state is (StepState.APPLIED if was_sent else StepState.NOT_APPLIED)
    assert writes() == (ONE_PATCH if was_sent else [])
    assert "Nothing was written" not in settled.outcome


def test_an_approval_that_no_worker_took_in_time_is_not_applied_late(office, hpa, writes):
    assert (
        office.look(office.approved(), hours=1).outcome == "Nothing was written: the approval ran out before the write."
    )
    assert writes() == []


def test_a_denied_write_names_the_permission(plane, namespace, office, hpa, monkeypatch):
    plan = office.approved()
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig_allowing(documented_rules()[0])))
    office.clusters["lab"] = Cluster(office.cluster.settings)
    assert f"patch horizontalpodautoscalers.autoscaling in namespace {namespace}" in office.look(plan).outcome
    assert office.announced == [State.APPROVED, State.STALE]
    with pytest.raises(BadInput, match="the dry run failed: denied"):
        office.propose()


def test_an_effect_that_does_not_show_is_reported_also_after_a_slack_outage(plane, office, hpa):
    plan, office.is_slack_down = office.approved(), True
    with plane.controllers_paused():
        assert office.look(plan).state is State.WATCHING
        assert "is at 3 replicas. Predicted: 2 replicas" in office.look(plan, minutes=5).outcome
    assert office.store.claim_due("lab", office.clock() + timedelta(minutes=1), timedelta()) == plan.id
    office.is_slack_down = False
    office.look(plan)
    assert office.announced == [State.UNVERIFIED]


def test_deleting_finished_pods_needs_a_second_person_and_releases_the_count(plane, namespace, office, writes):
    deployment = m.workload("checkout", namespace, 3)
    plane.apply(deployment)
    settle(plane, deployment)
    for pod in plane.pods(namespace):
        plane.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
    wait_for(lambda: len(plane.pods(namespace)) == 6)
    stage(plane, deployment, m.hpa(deployment, m.resource("cpu", 60), minimum=1), {"cpu": "18m"})
    with pytest.raises(BadInput, match="second person"):
        office.desk.decide(office.propose("pod.delete", by=APPROVER).id, APPROVER, "2.0", approve=True)

    plan = office.approved("pod.delete")
    wait_for(lambda: office.look(plan).state is State.VERIFIED)
    assert (plane.replicas(deployment), writes()) == (1, [("delete", "pods", 200)] * 3)


def test_a_card_for_a_cluster_that_is_no_longer_configured_cannot_be_approved(office, hpa):
    plan = office.propose()
    office.clusters.clear()
    with pytest.raises(BadInput, match="no longer configured"):
        office.desk.decide(plan.id, APPROVER, "2.0", approve=True)
