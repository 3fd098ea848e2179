from datetime import timedelta

import pytest

from tests import manifests as m
from tests.saved import NOW, Saved, ago, ask, change, codes, notes, offers, outcome

CPU = m.resource("cpu", 80)
ARGO = {"argocd.argoproj.io/tracking-id": "storefront:apps/Deployment:shop/web"}
FELL = "New size: 2; reason: All metrics below target"


def with_replica_owners(*managers):
    saved = Saved(6, CPU).status(count=2, rescaled=600)
    fields = {"f:spec": {"f:replicas": {}}}
    saved.workload["metadata"]["annotations"] = ARGO
    saved.workload["metadata"]["managedFields"] = [
        {"manager": name, "time": ago(30), "fieldsV1": fields} for name in managers
    ]
    return saved


def test_a_reconciler_that_took_the_count_back_is_named_with_the_edit_for_git():
    report = with_replica_owners("argocd-controller").ask()
    assert codes(report)[0] == "workload.replicas-overwritten"
    assert "Argo CD (application storefront)" in report.headline
    assert "Delete spec.replicas from the workload's manifest in Git" in report.findings[0].advice[0]


@pytest.mark.parametrize(
    "managers",
    [
        (),
        ("kube-controller-manager",),
        ("kubectl",),
        ("OpenAPI-Generator",),
        ("argocd-controller", "kube-controller-manager"),
    ],
)
def test_ownership_marks_or_one_manual_scale_are_no_evidence_of_overwriting(managers):
    assert codes(with_replica_owners(*managers).ask()) == ["hpa.stabilizing"]


@pytest.mark.parametrize(("count", "times", "is_overwritten"), [(6, 3, True), (2, 3, True), (6, 1, False)])
def test_events_show_repeated_overwrites_without_managed_fields(count, times, is_overwritten):
    saved = Saved(count, CPU).status(rescaled=60)
    saved.event(saved.hpa, "SuccessfulRescale", FELL, times)
    saved.event(saved.workload, "ScalingReplicaSet", "Scaled up replica set web-abc from 2 to 6", times)
    saved.event(saved.workload, "ScalingReplicaSet", "Scaled down replica set web-abc to 2 from 6", times)
    assert ("workload.replicas-overwritten" in codes(saved.ask())) == is_overwritten


def test_an_hpa_that_flaps_by_itself_is_not_overwritten():
    saved = Saved(6, CPU).status(rescaled=30)
    saved.event(saved.hpa, "SuccessfulRescale", FELL, 5, age=400)
    saved.event(saved.hpa, "SuccessfulRescale", "New size: 6; reason: cpu resource utilization above target", 5, age=30)
    saved.event(saved.workload, "ScalingReplicaSet", "Scaled up replica set web-abc from 2 to 6", 5, age=30)
    assert codes(saved.ask()) == ["hpa.stabilizing"]


def test_an_operator_that_restores_a_statefulset_is_named():
    saved = Saved(5, CPU, kind="StatefulSet").status(rescaled=60)
    m.owned_by(saved.workload, "Kafka", "events")
    report = saved.event(saved.hpa, "SuccessfulRescale", FELL, 9).ask()
    assert "the controller of Kafka events writes the count back" in report.headline


def test_an_unmanaged_deployment_is_offered_the_count_that_its_usage_needs():
    report = Saved(10, cpu=20, memory=20).ask()
    assert (outcome(report), change(report.fixes[0])[1]) == (
        ("held", "workload.no-autoscaler"),
        "spec.replicas: 10 → 4",
    )


@pytest.mark.parametrize("saved", [Saved(10, cpu=70), Saved(10, cpu=None), Saved(10, kind="StatefulSet")])
def test_busy_unmeasured_or_stateful_pods_are_not_offered_a_lower_count(saved):
    assert (codes(saved.ask()), offers(saved.ask())) == (["workload.no-autoscaler"], [])


def rolling(kind="Deployment", **status):
    saved = Saved(2, CPU, kind=kind)
    saved.add_pod(version="new", phase="Pending")
    saved.workload["status"] |= {"replicas": 3, "updatedReplicas": 1, **status}
    return saved


@pytest.mark.parametrize(("since_progress", "verdict"), [(30, "waiting"), (7200, "held")])
def test_a_rollout_waits_until_it_is_past_its_deadline(since_progress, verdict):
    progressing = m.condition("Progressing", True, "ReplicaSetUpdated", lastUpdateTime=ago(since_progress))
    assert outcome(rolling(conditions=[progressing]).ask()) == (verdict, "workload.rollout-stuck", "hpa.at-min")


@pytest.mark.parametrize(("pause", "verdict"), [({}, "held"), ({"duration": "10m"}, "waiting")])
def test_an_argo_canary_holds_only_at_a_pause_without_an_end(pause, verdict):
    saved = rolling("Rollout", phase="Paused", currentStepIndex=1)
    saved.workload["spec"]["strategy"] = {"canary": {"steps": [{"setWeight": 20}, {"pause": pause}]}}
    assert outcome(saved.ask("rollout/web"))[:2] == (verdict, "workload.rollout-stuck")


def test_running_canary_pods_are_counted_by_the_hpa():
    saved = Saved(4, CPU, cpu=45, kind="Rollout")
    for _ in range(3):
        saved.add_pod(version="new", cpu=45)
    saved.workload["status"] |= {"replicas": 7, "updatedReplicas": 3, "phase": "Paused"}
    assert codes(saved.ask()) == ["workload.rollout-stuck", "hpa.foreign-pods"]


def test_a_jobs_pod_under_the_same_labels_is_only_a_note():
    saved = Saved(2, CPU)
    saved.add_pod(owner=("Job", "report"))
    assert (saved.ask().verdict, notes(saved.ask())) == ("fine", ["workload.stray-pods"])


def lingering(due_in, cpu=0, **meta):
    saved = Saved(2, CPU)
    saved.workload["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 3600
    saved.add_pod(cpu=cpu, deletionTimestamp=ago(-due_in), deletionGracePeriodSeconds=3600, **meta)
    return saved


def test_a_long_grace_period_may_be_shortened_only_if_the_pod_is_idle():
    report = lingering(900).ask()
    assert (report.verdict, report.ends_at, offers(report)) == (
        "waiting",
        NOW + timedelta(seconds=900),
        ["workload.set-grace-period"],
    )
    assert "Restarts every pod" in report.fixes[0].risk
    assert offers(lingering(900, cpu=40).ask()) == []


def test_the_grace_period_is_not_changed_under_recreate():
    saved = lingering(900)
    saved.workload["spec"]["strategy"] = {"type": "Recreate"}
    assert offers(saved.ask()) == []


def test_a_pod_past_its_deadline_names_its_finalizer_or_its_lost_node_and_is_never_forced():
    report = lingering(-900, finalizers=["example.com/backup"]).ask()
    assert (report.verdict, offers(report)) == ("held", [])
    assert "example.com/backup" in report.findings[0].summary

    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "node-1"},
        "status": {"conditions": [m.condition("Ready", "Unknown")]},
    }
    assert "lost node" in ask([*lingering(-900).documents(), node]).headline
    assert "lost node" not in lingering(-900).ask().headline


def shrinking_set(*unready, **spec):
    saved = Saved(5, kind="StatefulSet")
    saved.workload["spec"] |= {"replicas": 2, **spec}
    for ordinal in unready:
        saved.pods[ordinal]["status"]["conditions"][0]["status"] = "False"
    return saved


@pytest.mark.parametrize(("unready", "blocker"), [((1,), "web-1"), ((3, 4), "web-3"), ((4,), None), ((3,), None)])
def test_ordered_removal_waits_for_the_pods_that_stay_and_for_a_second_unhealthy_one(unready, blocker):
    assert shrinking_set(*unready).ask().findings[0].facts.get("blocker") == blocker


def test_parallel_removal_waits_for_nothing_but_a_failed_create():
    saved = shrinking_set(1, podManagementPolicy="Parallel")
    assert "workload.statefulset-blocked" not in codes(saved.ask())
    del saved.pods[0]
    saved.workload["status"]["replicas"] = 4
    report = saved.event(saved.workload, "FailedCreate", "exceeded quota: compute").ask()
    assert "web-0 is missing" in report.findings[0].summary
    assert "exceeded quota" in report.findings[0].summary


def test_a_custom_kind_is_read_through_its_saved_scale():
    saved = Saved(3, CPU, cpu=70, kind="StatefulSet")
    saved.hpa["spec"]["scaleTargetRef"] = {"apiVersion": "apps.kruise.io/v1beta1", "kind": "StatefulSet", "name": "web"}
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": m.metadata("web", "shop")}
    saved.workload = scale | {"spec": {"replicas": 3}, "status": {"replicas": 3, "selector": "app in (web),!canary"}}
    report = saved.ask()
    assert (outcome(report), report.metrics[0].is_estimate) == (("held", "hpa.rounding"), False)


@pytest.mark.parametrize("count", [3, 6])
def test_the_steps_of_finished_rollouts_are_no_overwrites(count):
    saved = Saved(count, CPU, cpu=82).status(rescaled=60)
    saved.event(saved.workload, "ScalingReplicaSet", "Scaled up replica set web-abc from 3 to 4", 2, age=900)
    saved.event(saved.hpa, "SuccessfulRescale", "New size: 3; reason: All metrics below target", 2, age=600)
    assert outcome(saved.ask()) == ("fine", "hpa.load")


def test_a_grace_period_is_not_cut_for_a_pod_that_is_unmeasured_or_has_only_just_been_deleted():
    assert (offers(lingering(900, cpu=None).ask()), offers(lingering(3595).ask())) == ([], [])


@pytest.mark.parametrize(("delay", "verdict"), [(30, "held"), (86400, "waiting")])
def test_old_pods_after_a_promotion_wait_only_for_their_delay(delay, verdict):
    promoted = m.condition("Progressing", True, "NewReplicaSetAvailable", lastUpdateTime=ago(7200))
    saved = rolling("Rollout", phase="Healthy", conditions=[promoted])
    saved.workload["spec"]["strategy"] = {"blueGreen": {"scaleDownDelaySeconds": delay}}
    assert saved.ask().verdict == verdict


def test_a_deployment_that_a_rollout_replaced_is_not_woken():
    saved = Saved(0, CPU)
    saved.others.append(
        m.workload("next", "shop", 4, kind="Rollout", workloadRef={"kind": "Deployment", "name": "web"})
    )
    report = saved.ask()
    assert (codes(report), offers(report)) == (["hpa.target-zero"], [])
    assert "Rollout next" in report.findings[0].advice[0]


ROUTED = {"trafficRouting": {"alb": {}}}


def paused(reason, age=60):
    return {"phase": "Paused", "pauseConditions": [{"reason": reason, "startTime": ago(age)}], "currentStepIndex": 0}


@pytest.mark.parametrize(
    ("strategy", "status", "verdict", "left"),
    [
        ({"canary": {"steps": [{"pause": {"duration": 600}}]}}, paused("CanaryPauseStep"), "waiting", 540),
        ({"canary": {"steps": [{"pause": {"duration": "10m"}}]}}, paused("CanaryPauseStep", 3600), "held", None),
        ({"blueGreen": {"autoPromotionSeconds": 300}}, paused("BlueGreenPause"), "waiting", 240),
        ({"blueGreen": {"autoPromotionEnabled": False}}, paused("BlueGreenPause"), "held", None),
        ({"blueGreen": {}}, paused("InconclusiveAnalysisRun"), "held", None),
        ({"canary": {"steps": [{"experiment": {}}]}}, {"currentStepIndex": 0}, "waiting", None),
        ({"canary": ROUTED}, {"abort": True, "abortedAt": ago(10)}, "waiting", 20),
        ({"canary": ROUTED}, {"abort": True, "abortedAt": ago(3600)}, "held", None),
        ({"canary": ROUTED | {"abortScaleDownDelaySeconds": 0}}, {"abort": True, "abortedAt": ago(10)}, "held", None),
    ],
)
def test_an_argo_rollout_waits_only_where_it_goes_on_by_itself(strategy, status, verdict, left):
    stale = m.condition("Progressing", True, lastUpdateTime=ago(7200))
    saved = rolling("Rollout", conditions=[stale], **status)
    saved.workload["spec"]["strategy"] = strategy
    report = saved.ask("rollout/web")
    assert (report.verdict, report.ends_at and (report.ends_at - NOW).total_seconds()) == (verdict, left)


def mid_rollout(strategy, **status):
    saved = Saved(2, m.resource("cpu", 80), kind="Rollout")
    saved.add_pod(version="new")
    saved.workload["spec"]["strategy"] = strategy
    saved.workload["status"] |= {"replicas": 3, "updatedReplicas": 1, **status}
    return saved


@pytest.mark.parametrize(("last", "has_end"), [({"setWeight": 100}, True), ({"pause": {}}, False)])
def test_a_pause_gives_the_end_only_where_no_other_follows(last, has_end):
    paused = {"phase": "Paused", "pauseConditions": [{"reason": "CanaryPauseStep", "startTime": ago(60)}]}
    saved = mid_rollout({"canary": {"steps": [{"pause": {"duration": "10m"}}, last]}}, currentStepIndex=0, **paused)
    assert (saved.ask().verdict, saved.ask().ends_at is not None) == ("waiting", has_end)


def test_an_abort_without_a_delay_lasts_whatever_an_older_replica_set_says():
    saved = mid_rollout({"blueGreen": {"abortScaleDownDelaySeconds": 0}}, abort=True, abortedAt=ago(300))
    older = m.workload("web-old", "shop", 1, kind="ReplicaSet")
    older["metadata"] |= {"labels": {"app": "web"}, "annotations": {"scale-down-deadline": ago(-600)}}
    saved.others.append(m.owned_by(older, "Rollout", "web", "argoproj.io/v1alpha1"))
    assert outcome(saved.ask())[:2] == ("held", "workload.rollout-stuck")
