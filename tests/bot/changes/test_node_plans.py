"""Drains, labels and marks on the real API server and scheduler, with a clock of our own."""

from datetime import timedelta

import pytest

from bot.commands import grammar
from bot.commands.requests import request_for
from bot.commands.targets import Target
from bot.errors import BadInput
from bot.sources.cluster import writer
from bot.sources.connection import Cluster
from bot.store.records import State
from bot.store.store import Store
from playbooks.controllers.cluster_autoscaler import SAFE_VOLUMES, SCALE_DOWN_DISABLED
from playbooks.fixes.kinds.workload_prefer_nodes import PreferNodes
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.steps import DeletePod
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER
from tests.lab.incidents import hook_holds_scale_in, running_autoscaler, settle
from tests.lab.processes import wait_for
from tests.office import Office
from tests.saved import codes, offers

APART = {"key": "lab/drain", "effect": "NoSchedule"}
LEAVING = m.node("leaving", "i-0aaaaaaaa", {"pool": "drain"}, [APART])
STAYING = m.node("staying", "i-0bbbbbbbb", {"pool": "drain"}, [APART])


@pytest.fixture
def office(cluster, redis_server):
    return Office(cluster, Store(redis_server.url), Target("leaving", kinds.NODE.name))


@pytest.fixture
def web(plane, namespace):
    """Two pods on the node named leaving, and an empty node beside it."""
    deployment = m.workload("web", namespace, 2)
    deployment["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "drain"}, "tolerations": [APART]}
    with plane.holding(LEAVING, deployment):
        settle(plane, deployment)
        with plane.holding(STAYING):
            yield deployment


def direct(office, words):
    request = request_for(office.cluster.world(), grammar.parse(words), "default")
    return office.desk.decide(office.desk.propose(request, ASKER, "C1", "").id, APPROVER, "2.0", approve=True)


def is_rolled_out(plane, deployment):
    status = plane.get(deployment)["status"]
    return status["replicas"] == status.get("updatedReplicas") == status.get("availableReplicas")


def is_cordoned(plane):
    return plane.get(LEAVING)["spec"].get("unschedulable", False)


def test_a_drain_waits_for_each_replacement_and_uncordons_if_one_never_comes(office, plane, namespace, web):
    plan = office.approved("node.drain")
    with plane.controllers_paused():
        assert (office.look(plan).state, is_cordoned(plane)) == (State.APPROVED, True)
        assert office.look(plan, minutes=4).state is State.APPROVED
        plan = office.look(plan, minutes=2)
    assert (plan.state, is_cordoned(plane)) == (State.FAILED, False)
    assert all(words in plan.outcome for words in ("1 of 2 pods Ready", "leaving is uncordoned"))
    assert plane.writes_by_scalewhy(namespace) == [("create", "pods", 201)]


def test_a_budget_that_appears_after_the_approval_stops_the_drain_before_the_cordon(office, plane, namespace, web):
    plan = office.approved("node.drain")
    spec = {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 0}
    plane.apply(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": m.metadata("all", namespace),
            "spec": spec,
        }
    )
    plan = office.look(plan)
    assert (plan.state, is_cordoned(plane), "disruption budget all" in plan.outcome) == (State.STALE, False, True)


def test_a_pod_that_lands_after_the_card_is_not_evicted_unasked(office, plane, web):
    plan = office.approved("node.drain")
    plane.patch(STAYING, {"spec": {"unschedulable": True}})
    plane.patch(web, {"spec": {"replicas": 3}}, "scale")
    settle(plane, web)
    plane.patch(STAYING, {"spec": {"unschedulable": None}})
    assert "came to leaving after the card" in office.look(plan).outcome


def test_a_drain_that_makes_progress_outlives_its_card(office, plane, web):
    plan = office.approved("node.drain")
    with plane.controllers_paused():
        office.look(plan, minutes=15)
    office.ahead += timedelta(minutes=3)
    wait_for(lambda: office.look(plan).state not in (State.APPROVED, State.WATCHING))
    assert office.look(plan).state is State.VERIFIED


def test_one_eviction_is_checked_and_made_at_a_time_across_plans(office, plane, namespace, web):
    plan = office.approved("node.drain")
    with office.store.turn("lab", timedelta(minutes=1)):
        assert (office.look(plan).state, plane.writes_by_scalewhy(namespace)) == (State.APPROVED, [])
    office.look(plan)
    assert plane.writes_by_scalewhy(namespace) != []


def test_a_workloads_only_pod_is_not_evicted(office, plane, web):
    plane.patch(web, {"spec": {"replicas": 1}}, "scale")
    settle(plane, web)
    assert "node.drain" not in offers(office.ask())


def test_a_label_that_displaces_a_daemon_set_says_so_and_needs_a_second_person(office, plane, namespace, web):
    agent = m.workload("agent", namespace, None, kind="DaemonSet")
    del agent["spec"]["replicas"]
    agent["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "drain"}, "tolerations": [APART]}
    with plane.holding(agent):
        fix = direct(office, "label leaving pool=other").fix
    assert (fix.risk.startswith(f"No longer selected: DaemonSet {namespace}/agent"), fix.is_reversible) == (True, False)


def test_a_label_that_the_platform_goes_by_is_refused(office, web):
    reasons = {
        "node-role.kubernetes.io/worker": "is reserved",
        "karpenter.sh/nodepool": "set by the platform",
        "node.kubernetes.io/instance-type": "set by the platform",
        "node.kubernetes.io/exclude-from-external-load-balancers": "out of load balancers",
    }
    for key, reason in reasons.items():
        with pytest.raises(BadInput, match=reason):
            direct(office, f"label leaving {key}=true")


def test_grace_does_not_guess_between_a_workload_and_a_group(office, aws, web):
    aws.add_group("web")
    with pytest.raises(BadInput, match=r"could mean deploy/.* or asg/web"):
        direct(office, "grace web 900")


def test_no_drain_is_offered_while_a_pod_fits_nowhere_else(office, plane, web):
    plane.patch(STAYING, {"metadata": {"labels": {"pool": "other"}}})
    assert "node.drain" not in offers(office.ask())


def test_the_marks_that_keep_a_node_are_lifted(office, plane, namespace, web):
    plane.patch(LEAVING, {"metadata": {"annotations": {SCALE_DOWN_DISABLED: "true"}}})
    plane.patch(STAYING, {"metadata": {"annotations": {SCALE_DOWN_DISABLED: "true"}}})  # or it would go first
    scratch = m.pod("scratch", namespace, "leaving", tolerations=[APART], volumes=[{"name": "tmp", "emptyDir": {}}])
    with running_autoscaler(plane):
        plane.apply(m.owned_by(scratch, "Job", "nightly", "example.com/v1"))
        assert codes(office.ask()) == ["node.scale-down-disabled", "node.pod-local-storage"]
        for kind in offers(office.ask()):
            assert office.look(office.approved(kind)).state is State.UNEXERCISED
        assert plane.get(scratch)["metadata"]["annotations"] == {SAFE_VOLUMES: "tmp"}
        assert codes(office.ask()) == ["node.unneeded-timer"]


def test_the_preference_is_added_to_a_template_that_has_none_or_some(office, plane, namespace, web):
    target = Ref("lab", "Deployment", namespace, "web")
    with pytest.raises(BadInput, match="no node has the label"):
        office.desk.propose(FixRequest(target, PreferNodes("tier", "baseline")), ASKER, "C1", "1.0")
    office.look(direct(office, "label node/staying tier=baseline"))
    for edit in (PreferNodes("tier", "baseline"), PreferNodes("pool", "drain")):
        plan = office.desk.propose(FixRequest(target, edit), ASKER, "C1", "1.0")
        assert office.look(office.desk.decide(plan.id, APPROVER, "2.0", approve=True)).state is State.UNEXERCISED
        wait_for(lambda: (found := plane.get(web))["status"]["observedGeneration"] == found["metadata"]["generation"])
        wait_for(lambda: is_rolled_out(plane, web))
    (terms,) = plane.get(web)["spec"]["template"]["spec"]["affinity"]["nodeAffinity"].values()
    assert [term["preference"]["matchExpressions"][0]["key"] for term in terms] == ["tier", "pool"]


def test_a_label_for_a_whole_managed_group_reaches_its_future_nodes(office, plane, aws):
    group = aws.add_group("workers", desired=2, tags=m.discovery_tags("lab"))
    group.manage_with_eks("lab", "web")
    nodes = [m.node(f"node-{at}", instance, taints=[APART]) for at, instance in enumerate(group.launched)]
    with plane.holding(*nodes):
        office.look(direct(office, "label node/node-0 owner=ana"))
        assert aws.writes == []
        office.look(direct(office, "label asg/workers tier=baseline"))
        assert [plane.get(node)["metadata"]["labels"]["tier"] for node in nodes] == ["baseline"] * 2
    assert [sent["labels"] for _, sent in aws.writes] == [{"addOrUpdateLabels": {"tier": "baseline"}}]


def test_abandon_by_name_has_the_same_safety_checks(office, plane, aws, namespace):
    _, stuck = hook_holds_scale_in(aws, tags=m.discovery_tags("lab"))
    with plane.holding(m.node("waiting", stuck[0], taints=[APART])):
        plane.apply(m.pod("db", namespace, "waiting"))
        with pytest.raises(BadInput, match=f"runs {namespace}/db"):
            direct(office, f"abandon {stuck[0]}")
        office.look(direct(office, "abandon orders-worker"))
    assert [sent["InstanceId"] for _, sent in aws.writes] == [stuck[1]]


def test_karpenters_objects_are_read_live(office, plane):
    meta = {"apiVersion": "karpenter.sh/v1", "metadata": {"name": "batch"}}
    pool = meta | {"kind": "NodePool", "spec": {"disruption": {"consolidateAfter": "Never"}}}
    labels = {"karpenter.sh/nodepool": "batch", "karpenter.sh/initialized": "true"}
    claim = meta | {"kind": "NodeClaim", "status": {"nodeName": "claimed"}}
    with plane.holding(pool, claim, m.node("claimed", "i-0cccccccc", labels, [APART])):
        for target in (
            Target("batch", "NodePool"),
            Target("batch", "NodeClaim"),
            Target("i-0cccccccc", kinds.INSTANCE),
        ):
            office.target = target
            report = office.ask()
            assert (codes(report), [each for each in report.unread if each.is_failure]) == (["karpenter.policy"], [])


def test_the_dry_run_of_an_eviction_or_a_delete_leaves_the_pod(office, plane, namespace, web, monkeypatch):
    eviction = office.propose("node.drain").fix.steps[-1]
    # The chart's policy wouldn't let a running pod be deleted at all.
    unconfined = plane.kubeconfig_allowing([{"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]}])
    monkeypatch.setenv("KUBECONFIG", str(unconfined))
    writer.rehearse(Cluster(office.cluster.settings).api, DeletePod(eviction.ref, eviction.uid))
    assert [pod["metadata"].get("deletionTimestamp") for pod in plane.pods(namespace)] == [None, None]
    assert eviction.uid in [pod["metadata"]["uid"] for pod in plane.pods(namespace)]
    assert (is_cordoned(plane), plane.writes_by_scalewhy(namespace)) == (False, [])
