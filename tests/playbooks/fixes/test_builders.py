import pytest

from playbooks.fixes.build import build
from playbooks.fixes.kinds.hpa_remove_metric import RemoveMetric
from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.fixes.kinds.keda_patch import SetCooldown
from playbooks.fixes.kinds.pod_delete import DeletePods
from playbooks.fixes.kinds.workload_scale import Scale
from playbooks.model.fix import FixRequest, Refusal
from playbooks.model.kinds import Ref
from tests import manifests as m
from tests.saved import Saved, offers, reported, world_of

CPU, MEMORY, QUEUE = m.resource("cpu", 80), m.resource("memory", 80), m.external("jobs", m.average("10"))
HPA = Ref("default", "HorizontalPodAutoscaler", "shop", "web")
MEMORY_KEY, QUEUE_KEY = "Resource/memory//Utilization", "External/jobs//AverageValue"


def refusal(saved, edit):
    built = build(world_of(saved.documents()), FixRequest(HPA, edit))
    assert isinstance(built, Refusal), built
    return built.reason


def with_queue_down(*metrics):
    return Saved(6, *metrics, QUEUE, memory=75).status(
        metrics=[*[reported("cpu", 5), reported("memory", 75)][: len(metrics)], {"type": ""}]
    )


def with_running_pod():
    saved = Saved(3, CPU)
    saved.add_pod(phase="Succeeded")
    return saved


@pytest.mark.parametrize(
    ("saved", "edit", "reason"),
    [
        (Saved(3, MEMORY, memory=61), RemoveMetric(MEMORY_KEY), "last metric"),
        (with_queue_down(CPU), RemoveMetric(QUEUE_KEY), "may only be down for now"),
        (with_queue_down(CPU), SetTarget(QUEUE_KEY, "AverageValue", 99000), "may only be down for now"),
        (with_queue_down(CPU, MEMORY), RemoveMetric(MEMORY_KEY), "another metric has no value"),
        (with_queue_down(CPU), SetBounds(1, 2), "while the load is unknown"),
        (Saved(6, CPU, cpu=80), SetBounds(1, 2), "the load needs 6"),
        (Saved(3, CPU, MEMORY, cpu=79, memory=61), RemoveMetric(MEMORY_KEY), "present count anyway"),
        (Saved(3, MEMORY, memory=61), SetTarget(MEMORY_KEY, "Utilization", 91), "would still ask for 3"),
        (Saved(3, CPU), RemoveMetric(MEMORY_KEY), "no longer has that metric"),
        (Saved(3, MEMORY, memory=61), Scale(2), "would write the count back"),
        (with_running_pod(), DeletePods(("web-0", "web-3")), "web-0 has not finished"),
        (Saved(3, CPU), SetCooldown(60), "no ScaledObject"),
    ],
)
def test_a_harmful_or_useless_edit_is_refused(saved, edit, reason):
    assert reason in refusal(saved, edit)


def held_by_memory(**metadata):
    saved = Saved(3, CPU, MEMORY, memory=61)
    saved.hpa["metadata"] |= metadata
    return saved


FLUX = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}


@pytest.mark.parametrize(
    ("metadata", "warning"),
    [
        (
            {"annotations": {"argocd.argoproj.io/tracking-id": "store:autoscaling/HorizontalPodAutoscaler:shop/web"}},
            "Argo CD (application store) will revert this at its next sync. The edit belongs in Git",
        ),
        ({"labels": FLUX}, "Flux (Kustomization flux/apps) will revert this at its next reconcile"),
        (
            {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "store"}},
            "Helm (release store) will revert this at its next upgrade",
        ),
    ],
)
def test_a_fix_that_git_will_revert_says_so_and_gives_the_edit(metadata, warning):
    reverted_by = held_by_memory(**metadata).ask().fixes[1].reverted_by
    assert reverted_by.startswith(warning)
    assert reverted_by.endswith("spec.metrics[1].resource.target.averageUtilization: 80 → 92")


@pytest.mark.parametrize(
    "metadata",
    [
        {"labels": {"app.kubernetes.io/instance": "store", "app.kubernetes.io/managed-by": "Helm"}},
        {"annotations": {"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/web"}},
        {"labels": FLUX, "annotations": {"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}},
    ],
)
def test_marks_that_prove_nothing_give_no_warning(metadata):
    assert [fix.reverted_by for fix in held_by_memory(**metadata).ask().fixes] == ["", ""]


def test_an_operators_hpa_gets_the_edit_as_advice_and_no_button():
    saved = held_by_memory()
    m.owned_by(saved.hpa, "IstioOperator", "mesh")
    report = saved.ask()
    assert offers(report) == []
    assert "in IstioOperator mesh" in report.findings[0].advice[1]
    assert "80 → 92" in report.findings[0].advice[1]


def test_a_count_that_git_declares_is_not_scaled_by_button():
    saved = Saved(10)
    applied = {"kubectl.kubernetes.io/last-applied-configuration": '{"spec": {"replicas": 10}}'}
    saved.workload["metadata"] |= {"labels": FLUX, "annotations": applied}
    report = saved.ask()
    assert offers(report) == []
    assert report.findings[0].advice[0].endswith("the edit belongs in Git: spec.replicas: 3")


@pytest.mark.parametrize("saved", [Saved(8, cpu=95), Saved(8, cpu=None)])
def test_an_old_offer_to_scale_is_refused_once_the_pods_are_not_seen_idle(saved):
    request = Saved(8).ask().fixes[0].request
    assert "present usage" in build(world_of(saved.documents()), request).reason


def test_an_old_offer_to_lower_the_minimum_leaves_a_new_maximum_alone():
    request = Saved(12, CPU, minimum=12, maximum=15).ask().fixes[0].request
    fix = build(world_of(Saved(12, CPU, minimum=12, maximum=50).documents()), request)
    assert fix.steps[0].lines == ["spec.minReplicas: 12 → 2"]
