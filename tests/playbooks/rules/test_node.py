import pytest

from bot.commands.questions import scan, why
from bot.commands.targets import Target
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT
from playbooks.model import kinds
from playbooks.model.unread import Gap, Unread
from tests import manifests as m
from tests.saved import NOW, ago, codes, notes, offers, outcome
from tests.saved_groups import DAY, Pair, SavedGroup

OPTIONS = "k8s.io/cluster-autoscaler/node-template/autoscaling-options"
WAITING = ("waiting", "node.unneeded-timer")


def test_a_node_that_nothing_blocks_waits_marked_or_not_until_it_is_overdue():
    saved = Pair()
    assert (outcome(saved.why()), (saved.why().ends_at - NOW).total_seconds()) == (WAITING, 900)
    for age, verdict in ((60, "waiting"), (3600, "held")):
        saved = Pair()
        saved.mark("DeletionCandidateOfClusterAutoscaler", age)
        assert outcome(saved.why()) == (verdict, "node.unneeded-timer")


@pytest.mark.parametrize(("version", "verdict"), [("1.32.5", "held"), ("1.32.6", "waiting"), ("1.35.0", "waiting")])
def test_a_node_exactly_at_the_threshold_goes_only_in_later_releases(version, verdict):
    saved = Pair(version=version)
    saved.here(cpu="1990m")
    assert saved.why().verdict == verdict


@pytest.mark.parametrize(("tag", "kind"), [("0.2", "asg.tag"), ("twenty", "autoscaler.set-flag")])
def test_a_lowered_threshold_is_mended_where_it_is_in_force(tag, kind):
    saved = Pair("--scale-down-utilization-threshold=0.3", tags={f"{OPTIONS}/scaledownutilizationthreshold": tag})
    saved.here(cpu="1600m")
    assert (outcome(saved.why()), offers(saved.why())[0]) == (("held", "node.utilization"), kind)


def test_on_a_busy_node_blockers_are_only_notes():
    saved = Pair("--scale-down-enabled=false")
    saved.here(cpu="3", annotations={SAFE_TO_EVICT: "false"})
    report = saved.why()
    assert (outcome(report), offers(report)) == (("fine", "node.utilization"), [])
    assert set(notes(report)) == {"node.pod-not-evictable", "autoscaler.scale-down-off"}


def test_expendable_pods_neither_count_nor_block():
    saved = Pair()
    saved.here(cpu="3", annotations={SAFE_TO_EVICT: "false"}, priority=-100)
    assert outcome(saved.why()) == WAITING


@pytest.mark.parametrize(("version", "expected"), [("1.26.8", ("held", "node.pod-local-storage")), ("1.27.0", WAITING)])
def test_memory_counted_as_local_storage_in_old_releases(version, expected):
    saved = Pair(version=version)
    saved.here(volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}])
    assert outcome(saved.why()) == expected


@pytest.mark.parametrize(
    ("version", "age", "expected"),
    [
        ("1.32.0", DAY, ("held", "node.system-pod")),
        ("1.33.0", 600, ("waiting", "node.system-pod")),
        ("1.33.0", DAY, WAITING),
    ],
)
def test_a_system_pod_blocks_for_an_hour_only_in_later_releases(version, age, expected):
    saved = Pair(version=version)
    saved.here(namespace="kube-system")["metadata"]["creationTimestamp"] = ago(age)
    assert outcome(saved.why()) == expected


def denying(kind, world):
    listed, denied = world.source.list, Unread(kind.resource, "denied", Gap.DENIED)
    world.source.list = lambda asked, *rest, **more: denied if asked is kind else listed(asked, *rest, **more)
    return world


def test_a_system_pod_is_not_blamed_for_lacking_a_budget_that_could_not_be_read():
    saved = Pair(version="1.32.0")
    saved.here(namespace="kube-system")
    report = why(denying(kinds.BUDGET, saved.world()), Target(f"node-{saved.asked}", "Node"))
    assert ("node.system-pod" in codes(report), report.verdict) == (False, "unknown")


@pytest.mark.parametrize("at", [0, 1])
def test_in_a_scan_one_nodes_failed_read_leaves_its_neighbours_verdict_alone(at):
    saved = SavedGroup(3, flags=[])
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    saved.pod("db", saved.serving[at], requests={"cpu": "100m"}, volumes=[volume])
    saved.pod("busy", saved.serving[2], requests={"cpu": "3"})
    verdicts = {e.target.name: e.verdict for e in scan(denying(kinds.VOLUME_CLAIM, saved.world()), "").reports}
    assert [verdicts[f"node-{saved.serving[each]}"] for each in (at, 1 - at)] == ["unknown", "waiting"]


@pytest.mark.parametrize(("others_cpu", "selector"), [("100m", {}), ("3950m", {}), ("100m", {"disk": "ssd"})])
def test_a_broken_claim_is_named_first_whatever_else_keeps_the_pod_there(others_cpu, selector):
    saved = Pair()
    saved.here(volumes=[saved.claimed(deletionTimestamp=ago(DAY))], nodeSelector=selector)
    saved.pod("big", saved.other, requests={"cpu": others_cpu})
    report = saved.why()
    assert outcome(report) == ("held", "node.no-room")
    assert report.headline.endswith("can't start on any other node: its volume claim data is being deleted.")
    assert report.findings[0].advice[0].startswith("Restore or replace that claim")


def test_a_volume_that_is_newer_than_the_list_of_volumes_is_unread_and_not_lost():
    saved = Pair()
    saved.here(volumes=[saved.claimed(volume="fresh")])
    world = saved.world()
    listed = world.source.list
    world.source.list = lambda kind, *rest, **more: [] if kind is kinds.VOLUME else listed(kind, *rest, **more)
    report = why(world, Target(f"node-{saved.asked}", "Node"))
    assert (report.verdict, "node.no-room" in codes(report)) == ("unknown", False)
    assert "persistentvolume/fresh" in [each.source for each in report.unread]


@pytest.mark.parametrize(("allowed", "is_held"), [((1,), False), ((0,), True), ((1, 1), True)])
def test_budgets_bind_even_a_pod_that_is_safe_to_evict(allowed, is_held):
    saved = Pair()
    saved.here(annotations={SAFE_TO_EVICT: "true"})
    for number, count in enumerate(allowed):
        saved.budget(f"budget-{number}", count)
    assert outcome(saved.why()) == (("held", "node.pdb") if is_held else WAITING)


def test_no_eviction_is_allowed_that_a_budget_would_refuse():
    saved = Pair()
    saved.here(annotations={SAFE_TO_EVICT: "false"})
    saved.budget("web", 0)
    assert (codes(saved.why()), offers(saved.why())) == (["node.pod-not-evictable", "node.pdb"], [])


@pytest.mark.parametrize(("cpu", "verdict"), [("1800m", "fine"), ("600m", "held")])
def test_a_full_cluster_is_fine_unless_the_node_mostly_idles(cpu, verdict):
    saved = Pair()
    saved.here(cpu=cpu)
    saved.pod("big", saved.other, requests={"cpu": "3800m"})
    assert outcome(saved.why()) == (verdict, "node.no-room")


def test_the_constraint_that_keeps_a_pod_from_free_room_is_named():
    saved = Pair()
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "twin"}}}
    saved.here(cpu="1800m", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    saved.pod("twin", saved.other)
    saved.node_of(saved.other)["metadata"]["labels"]["kubernetes.io/hostname"] = "other"
    report = saved.why()
    assert (outcome(report), "podAntiAffinity" in report.headline) == (("held", "node.no-room"), True)


@pytest.mark.parametrize(
    ("flags", "first"), [((), "autoscaler.cooldown"), (("--scale-down-delay-type-local",), "node.unneeded-timer")]
)
def test_another_groups_scale_up_pauses_this_one_unless_delays_are_local(flags, first):
    assert codes(Pair(*flags).logs("Scale-up: setting group gpu size to 1").why())[0] == first


def test_a_minimum_from_the_nodes_flag_is_lowered_there():
    saved = SavedGroup(5, minimum=1, flags=["--nodes=5:9:workers"])
    report = saved.ask(f"node/node-{saved.serving[0]}")
    assert (outcome(report), report.fixes[0].summary) == (("held", "node.group-at-min"), "Set --nodes=2:9:workers")


def test_once_removal_has_begun_only_what_blocks_it_counts():
    saved = Pair()
    saved.mark("ToBeDeletedByClusterAutoscaler", 60, "NoSchedule")
    saved.here(cpu="3", volumes=[{"name": "tmp", "emptyDir": {}}])
    assert outcome(saved.why()) == ("waiting", "node.drain-stuck")
    saved.budget("web", 0)
    assert outcome(saved.why())[:2] == ("held", "node.pdb")


def test_a_drained_node_may_hang_on_its_volumes():
    saved = Pair()
    saved.mark("ToBeDeletedByClusterAutoscaler", 600, "NoSchedule")
    saved.node["status"]["volumesAttached"] = [{"name": "kubernetes.io/csi/ebs^vol-1"}]
    assert (saved.why().verdict, "vol-1" in saved.why().findings[0].summary) == ("held", True)


def test_marks_from_popular_advice_are_called_out_and_hold_nothing():
    saved = Pair()
    saved.node["metadata"]["labels"] |= {
        f"cluster-autoscaler.kubernetes.io/scale-down-{word}": "true" for word in ("priority", "disabled")
    }
    assert (outcome(saved.why()), notes(saved.why())) == (WAITING, ["advice.no-effect"] * 2)


def test_a_group_is_explained_by_its_nodes_with_the_link_that_holds_marked():
    saved = Pair()
    saved.here(annotations={SAFE_TO_EVICT: "false"})
    saved.pod("big", saved.other, requests={"cpu": "3"})
    saved.objects.append(m.hpa(m.workload("web", "shop", 1, kind="ReplicaSet"), m.resource("cpu", 80)))
    report = saved.ask()
    assert (codes(report)[0], report.overview[-1]) == ("node.pod-not-evictable", "Its 2 nodes: 1 held, 1 fine.")
    assert [(link.layer, link.holds) for link in report.chain] == [
        ("hpa", False),
        ("pods", True),
        ("nodes", False),
        ("group", False),
    ]


def test_unread_pods_never_pass_for_an_empty_node():
    assert Pair().without("Pod").why().verdict == "unknown"


def test_drains_that_keep_failing_are_held_with_their_error():
    saved = Pair()
    for age in (1500, 700):
        saved.event(saved.node, "ScaleDownFailed", "failed to drain the node", age)
    assert (outcome(saved.why()), "failed to drain" in saved.why().findings[0].summary) == (
        ("held", "node.drain-stuck"),
        True,
    )


def test_the_groups_own_minimum_binds_even_under_a_lower_nodes_flag():
    assert outcome(Pair("--nodes=0:9:workers", minimum=2).why()) == ("fine", "node.group-at-min")


def test_with_the_budgets_unread_the_autoscalers_word_counts():
    saved = Pair()
    saved.here()
    saved.logs(f"node node-{saved.asked} cannot be removed: not enough pod disruption budget to move shop/web")
    assert outcome(saved.why()) == ("held", "node.pdb")


def test_a_pause_that_has_just_ended_does_not_make_the_timer_overdue():
    saved = Pair().logs("Scale-up: setting group gpu size to 1", 610)
    saved.mark("DeletionCandidateOfClusterAutoscaler", 3000)
    assert outcome(saved.why()) == WAITING


def test_a_dead_autoscaler_is_why_its_drain_does_not_finish():
    saved = Pair()
    saved.mark("ToBeDeletedByClusterAutoscaler", 60, "NoSchedule")
    saved.autoscaler["spec"]["replicas"] = 0
    assert outcome(saved.why())[:2] == ("held", "autoscaler.absent")


def test_a_minimum_of_cores_keeps_the_node():
    assert outcome(Pair("--cores-total=10:100").why()) == ("held", "node.cluster-minimum")


def test_many_pods_with_one_fault_are_named_without_a_paragraph_each():
    saved = Pair()
    for number in range(15):
        saved.here(f"web-{number:02}", volumes=[{"name": "tmp", "emptyDir": {}}])
    report = saved.why()
    assert (len(report.findings), len(report.findings[-1].facts["likewise"])) == (3, 12)


def test_a_busy_node_that_is_not_ready_is_never_fine():
    saved = Pair()
    saved.here(cpu="3000m")
    saved.pod("large", saved.other, requests={"cpu": "3000m"})
    assert saved.why().verdict == "fine"
    saved.node["status"]["conditions"] = [m.condition("Ready", False)]
    assert (saved.why().verdict, codes(saved.why())) == ("held", ["node.utilization", "node.no-room"])


def test_the_group_of_a_control_plane_node_is_never_offered_to_the_autoscaler():
    saved = Pair()
    saved.group["Tags"] = []
    assert offers(saved.why()) == ["asg.tag"]
    saved.node["metadata"]["labels"]["node-role.kubernetes.io/control-plane"] = ""
    assert (saved.why().verdict, offers(saved.why())) == ("fine", [])
