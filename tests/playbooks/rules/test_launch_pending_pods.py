from tests import manifests as m
from tests.saved import change, codes, offers, outcome
from tests.saved_groups import DAY, SavedGroup

TEMPLATE = "k8s.io/cluster-autoscaler/node-template"
NO_CAPACITY = {
    "description": "Launching a new EC2 instance.",
    "age": 300,
    "status": "Failed",
    "message": "no Spot capacity",
}


def of_type(name):
    return {"MixedInstancesPolicy": {"LaunchTemplate": {"Overrides": [{"InstanceType": name}]}}}


def ask(saved, **spec):
    saved.pod("job", **spec)
    return saved.ask("pod/job")


def test_a_scheduled_pod_waits_for_no_node():
    saved = SavedGroup(1, flags=[])
    assert outcome(ask(saved, instance=saved.serving[0])) == ("fine",)


def test_only_the_groups_that_the_pod_could_run_on_count():
    saved = SavedGroup(flags=[], **of_type("g5.xlarge")).activity(**NO_CAPACITY)
    saved.add_group("cpu", **of_type("m5.large"))
    assert outcome(ask(saved, requests={"nvidia.com/gpu": "1"})) == ("held", "launch.no-capacity")


def test_another_groups_failure_is_not_this_pods():
    saved = SavedGroup(flags=[], tags={f"{TEMPLATE}/label/pool": "gpu"}).activity(**NO_CAPACITY)
    saved.add_group("web", 0, 0, 0, {f"{TEMPLATE}/label/pool": "web"})
    assert codes(ask(saved, nodeSelector={"pool": "web"})) == ["launch.at-max"]


def test_the_maximum_in_force_is_the_one_that_is_raised():
    report = ask(SavedGroup(1, flags=["--nodes=0:1:workers"]), requests={"cpu": "3"})
    assert offers(report) == ["autoscaler.set-flag"]
    assert change(report.fixes[0])[1].endswith('"--nodes=0:1:workers" → "--nodes=0:2:workers"')


def test_a_pod_too_big_for_any_node_is_not_told_to_tolerate_a_taint():
    saved = SavedGroup(desired=1, flags=[])
    saved.launch(DAY, ready_after=60, node={"taints": [{"key": "CriticalAddonsOnly"}]})
    report = ask(saved, requests={"cpu": "64"})
    assert (codes(report), "cpu 64000m asked, 3990m free" in report.findings[0].summary) == (
        ["launch.template-mismatch"],
        True,
    )


def test_a_taint_tag_without_its_effect_repels_nobody():
    assert "launch.taint" not in codes(ask(SavedGroup(flags=[], tags={f"{TEMPLATE}/taint/dedicated": "ml"})))


def test_a_label_is_tagged_only_on_evidence():
    report = ask(SavedGroup(flags=[]), nodeSelector={"pool": "batch"})
    assert (codes(report), offers(report)) == (["launch.template-mismatch"], [])


def test_a_tag_that_the_real_node_belies_is_named():
    report = ask(SavedGroup(1, flags=[], tags={f"{TEMPLATE}/label/pool": "gpu"}), nodeSelector={"pool": "gpu"})
    assert "tags promise the label pool=gpu" in report.headline


def test_an_empty_group_must_be_told_of_its_storage():
    assert offers(ask(SavedGroup(flags=[]), requests={"ephemeral-storage": "20Gi"})) == ["asg.tag"]


def test_a_group_outside_discovery_is_offered_its_tag():
    saved = SavedGroup(flags=[], tags={"kubernetes.io/cluster/prod": "owned"})
    del saved.group["Tags"][0]
    report = ask(saved)
    assert (codes(report), offers(report)) == (["launch.unmanaged"], ["asg.tag"])


def test_a_made_up_flag_is_why_the_autoscaler_is_down():
    saved = SavedGroup(flags=["--scale-up-timeout=20m"])
    saved.autoscaler["status"] = {"replicas": 1}
    report = ask(saved)
    assert (codes(report), report.fixes[0].summary) == (["autoscaler.absent"], "Remove --scale-up-timeout")


def test_an_autoscaler_that_was_not_saved_is_not_absent_and_its_event_still_tells():
    saved = SavedGroup(flags=[]).without("Deployment", "AutoScalingGroups")
    saved.objects.append(m.workload("web", "shop", 1))
    saved.event(saved.pod("job"), "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached")
    assert outcome(saved.ask("pod/job")) == ("held", "launch.at-max")


def test_a_denied_autoscaler_is_quoted():
    saved = SavedGroup(flags=[]).logs("AccessDenied: not authorized to perform: autoscaling:SetDesiredCapacity")
    assert ask(saved).headline.endswith("the action autoscaling:SetDesiredCapacity.")
