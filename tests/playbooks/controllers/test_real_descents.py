"""Windows, policies and fixes on the real controllers. Times are judged by their order, never by their length."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.commands.questions import why
from bot.commands.targets import Target
from bot.sources.cluster import writer
from playbooks.controllers.hpa.descent import descend
from playbooks.fixes.progress import progress
from playbooks.views.workload.view import WorkloadView
from tests import manifests as m
from tests.lab.incidents import reasons, settle, stage
from tests.lab.processes import wait_for
from tests.saved import codes, outcome

IDLE = {"cpu": "4m", "memory": "20Mi"}
CPU = m.resource("cpu", 80)


@pytest.fixture
def ask(cluster, namespace):
    return lambda name="web", kind="": why(cluster.world(), Target(name, kind, namespace))


@pytest.fixture
def mend(cluster):
    """Apply a fix, and wait for exactly what it predicted."""

    def apply(report, kind):
        fix = next(fix for fix in report.fixes if fix.kind == kind)
        for step in fix.steps:
            assert writer.took_effect(cluster.api, step) is False
            writer.send(cluster.api, step)
            assert writer.took_effect(cluster.api, step) is True
        if goal := fix.effect.done_when:
            wait_for(lambda: progress(cluster.world(), report.target, goal).is_done)
        return fix

    return apply


def counts_written(plane, deployment, since, until):
    path = plane.path(deployment).rpartition("/")[0]
    counts = []
    with plane.request("GET", f"{path}?watch=true&timeoutSeconds=60&resourceVersion={since}", stream=True) as watch:
        for line in watch.iter_lines(chunk_size=None):
            counts.append(json.loads(line)["object"]["spec"]["replicas"])
            if counts[-1] <= until:
                break
    return list(dict.fromkeys(counts))


@pytest.mark.parametrize(
    ("down", "steps"),
    [
        ({"policies": [m.policy("Percent", 30, 2)]}, [8, 5, 3, 2]),
        ({"policies": [m.policy("Percent", 50, 2), m.policy("Pods", 4, 2)], "selectPolicy": "Min"}, [8, 4, 2]),
        ({"policies": [m.policy("Percent", 10, 2), m.policy("Pods", 3, 2)]}, [9, 6, 3, 2]),
    ],
)
def test_the_predicted_steps_are_the_ones_the_controller_takes(plane, namespace, ask, down, steps):
    deployment = m.workload("web", namespace, 12)
    plane.metrics.usage[namespace] = lambda *_: IDLE
    plane.apply(deployment)
    settle(plane, deployment)
    with plane.controllers_paused():
        plane.apply(m.hpa(deployment, CPU, maximum=20, down=down | {"stabilizationWindowSeconds": 0}))
        since, report = plane.get(deployment)["metadata"]["resourceVersion"], ask()
    assert (outcome(report), report.findings[0].facts["steps"]) == (("waiting", "hpa.rate-limited"), steps)
    assert [count for count in counts_written(plane, deployment, since, 2) if count != 12] == steps


def test_one_pod_steps_stop_in_the_tolerance_and_a_manual_scale_finishes_the_job(plane, namespace, cluster, ask, mend):
    deployment = m.workload("web", namespace, 14)
    down = {"stabilizationWindowSeconds": 0, "policies": [m.policy("Pods", 1, 2)]}
    plane.metrics.external[namespace, "jobs"] = ["10"]
    plane.apply(deployment)
    settle(plane, deployment)
    hpa = m.hpa(deployment, m.external("jobs", m.average("1")), maximum=20, down=down)
    with plane.controllers_paused():
        plane.apply(hpa)
        assert [drop.replicas for drop in descend(WorkloadView(cluster.world(), ask().target).next_pass)] == [
            13,
            12,
            11,
        ]
    wait_for(lambda: plane.replicas(deployment) == 11 and "DesiredWithinRange" in reasons(plane, hpa))
    report = wait_for(lambda: codes(found := ask()) == ["hpa.tolerance"] and found)
    # A pass that saw the new count beside the old status would put the pod back.
    jobs = plane.metrics.external.pop((namespace, "jobs"))
    mend(report, "workload.scale")
    plane.metrics.external[namespace, "jobs"] = jobs
    wait_for(lambda: plane.get(hpa)["status"]["desiredReplicas"] == 10)
    assert plane.replicas(deployment) == 10


def test_a_window_holds_until_it_is_shortened_and_then_a_policy_does(plane, namespace, cluster, ask):
    deployment = m.workload("web", namespace, 8)
    hpa = m.hpa(deployment, CPU, down={"stabilizationWindowSeconds": 3600, "policies": [m.policy("Pods", 1, 900)]})
    stage(plane, deployment, hpa, IDLE, until="ScaleDownStabilized")
    assert outcome(ask()) == ("waiting", "hpa.stabilizing", "hpa.rate-limited")
    assert plane.replicas(deployment) == 8

    plane.patch(hpa, {"spec": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}}})
    wait_for(lambda: {"ScaleDownLimit", "ReadyForNewScale"} <= reasons(plane, hpa))
    report = ask()
    assert (plane.replicas(deployment), outcome(report)) == (7, ("waiting", "hpa.rate-limited"))
    writer.send(cluster.api, report.fixes[0].steps[0])
    wait_for(lambda: plane.replicas(deployment) == 4)  # half of the 8 that the period started with


def test_enabling_scale_down_releases_the_count(plane, namespace, ask, mend):
    deployment = m.workload("web", namespace, 5)
    stage(plane, deployment, m.hpa(deployment, CPU, down={"selectPolicy": "Disabled"}), IDLE, until="ScaleDownLimit")
    mend(ask(), "hpa.set-behavior")
    assert plane.replicas(deployment) == 2


def test_a_lower_minimum_releases_a_statefulset(plane, namespace, ask, mend):
    stateful = m.workload("web", namespace, 5, kind="StatefulSet", podManagementPolicy="Parallel")
    stage(plane, stateful, m.hpa(stateful, CPU, minimum=5, maximum=5), IDLE)
    mend(ask(kind="StatefulSet"), "hpa.set-bounds")
    assert plane.replicas(stateful) == 2


def test_an_average_value_target_releases_what_a_value_target_held(plane, namespace, ask, mend):
    deployment = m.workload("web", namespace, 4)
    plane.metrics.custom[namespace, "front", "backlog"] = "18"
    stage(plane, deployment, m.hpa(deployment, m.of_service("front", "backlog", m.value("20")), minimum=1), IDLE)
    mend(ask(), "hpa.set-target")
    assert plane.replicas(deployment) == 1


def test_scaling_on_the_application_alone_cures_a_sidecar_without_a_request(plane, namespace, ask, mend):
    deployment = m.workload("web", namespace, 4, m.container(cpu="100m"), m.container("mesh-proxy"))
    stage(plane, deployment, m.hpa(deployment, CPU), IDLE, until="FailedGetResourceMetric")
    report = ask()
    assert codes(report) == ["hpa.missing-request", "hpa.metric-failing"]
    mend(report, "hpa.set-target")
    assert plane.replicas(deployment) == 2


def test_a_target_at_zero_comes_back_once_it_is_scaled(plane, namespace, ask, mend):
    deployment = m.workload("web", namespace, 0)
    stage(plane, deployment, m.hpa(deployment, CPU), IDLE, until="ScalingDisabled")
    mend(ask(), "workload.scale")
    assert plane.replicas(deployment) == 2


def test_two_hpas_on_one_workload_stop_each_other(plane, namespace, ask):
    deployment = m.workload("web", namespace, 4)
    stage(plane, deployment, m.hpa(deployment, CPU, minimum=4), IDLE)
    second = m.hpa(deployment, CPU, name="second")
    plane.apply(second)
    wait_for(lambda: "AmbiguousSelector" in reasons(plane, second))
    report = ask("second")
    assert (outcome(report), report.forecast_replicas) == (("held", "hpa.duplicate"), plane.replicas(deployment))


def test_a_reconciler_that_applies_the_count_again_is_caught(plane, namespace, ask):
    deployment = m.workload("web", namespace, 5)
    plane.metrics.usage[namespace] = lambda *_: IDLE
    plane.apply(deployment, manager="kustomize-controller")
    settle(plane, deployment)
    with plane.controllers_paused():
        plane.apply(m.hpa(deployment, CPU))
        assert codes(ask()) == ["hpa.stabilizing"]  # Flux owns the field, but has overwritten nothing yet
    wait_for(lambda: plane.replicas(deployment) == 2 and "ReadyForNewScale" in reasons(plane, m.hpa(deployment)))
    settle(plane, deployment)
    with plane.controllers_paused():
        plane.apply(deployment, manager="kustomize-controller")
        assert "keeps returning to 5 replicas because Flux writes" in ask().headline


def test_a_blocked_statefulset_moves_once_the_named_pod_is_ready(plane, namespace, ask):
    stateful = m.workload("web", namespace, 3, kind="StatefulSet")
    plane.apply(stateful)
    settle(plane, stateful)
    plane.kubelets.unready.add((namespace, "web-0"))
    wait_for(lambda: plane.get(stateful)["status"]["readyReplicas"] == 2)
    plane.patch(stateful, {"spec": {"replicas": 1}})
    wait_for(lambda: plane.get(stateful)["status"]["observedGeneration"] == 2)
    assert (ask().findings[0].facts["blocker"], len(plane.pods(namespace))) == ("web-0", 3)
    plane.kubelets.unready.clear()
    wait_for(lambda: len(plane.pods(namespace)) == 1)


def test_a_shorter_grace_period_reaches_the_pod_template(plane, namespace, cluster, mend):
    deployment = m.workload("web", namespace, 2)
    deployment["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 7200
    plane.kubelets.never_exit.add(namespace)
    plane.apply(deployment)
    settle(plane, deployment)
    plane.patch(deployment, {"spec": {"replicas": 1}})
    settle(plane, deployment)
    plane.metrics.usage[namespace] = lambda *_: IDLE
    report = why(cluster.world(datetime.now(UTC) + timedelta(minutes=10)), Target("web", namespace=namespace))
    assert outcome(report) == ("waiting", "workload.pods-terminating")
    assert mend(report, "workload.set-grace-period").effect.done_when is None
    assert plane.get(deployment)["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] == 60


def test_keda_patches_apply_to_a_real_scaled_object(plane, namespace, cluster, ask):
    deployment = m.workload("web", namespace, 3)
    scaled = m.scaled_object(
        deployment, {"type": "cpu", "metadata": {"value": "80"}}, minReplicaCount=2, maxReplicaCount=10
    )
    scaled["metadata"]["annotations"] = {"autoscaling.keda.sh/paused-replicas": "3"}
    plane.apply(deployment, scaled)
    resume = ask().fixes[0]
    writer.send(cluster.api, resume.steps[0])
    assert "annotations" not in plane.get(scaled)["metadata"]
    assert not progress(cluster.world(), resume.request.target, resume.effect.done_when).is_done

    generated = m.hpa(deployment, CPU, name="keda-hpa-web", down={"stabilizationWindowSeconds": 3600})
    m.owned_by(generated, "ScaledObject", "web", scaled["apiVersion"], plane.get(scaled)["metadata"]["uid"])
    stage(plane, deployment, generated, IDLE)
    assert progress(cluster.world(), resume.request.target, resume.effect.done_when).is_done
    writer.send(cluster.api, ask().fixes[0].steps[0])
    behavior = plane.get(scaled)["spec"]["advanced"]["horizontalPodAutoscalerConfig"]["behavior"]
    assert behavior == {"scaleDown": {"stabilizationWindowSeconds": 300}}
    assert plane.writes_by_scalewhy(namespace) == [("patch", "scaledobjects", 200)] * 2


def test_an_argo_rollout_is_replayed_on_the_selector_of_its_scale(plane, namespace, ask):
    stand_in = m.workload("pods", namespace, 4)  # no Argo controller runs, so this provides the pods
    rollout = m.workload("web", namespace, 4, kind="Rollout") | {"status": {"HPAReplicas": 4, "selector": "app=pods"}}
    plane.metrics.usage[namespace] = lambda *_: {"cpu": "55m"}
    plane.apply(stand_in, rollout)
    settle(plane, stand_in)
    with plane.controllers_paused():
        plane.apply(m.hpa(rollout, CPU))
        assert ask(kind="Rollout").forecast_replicas == 3
    wait_for(lambda: plane.replicas(rollout) == 3)
