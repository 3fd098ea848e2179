"""Nodes that are judged together, promises that fall overdue, and requests that are hardly used."""

from datetime import timedelta

import pytest

from bot.commands.questions import why
from bot.commands.targets import Target
from playbooks.model.history import Sample
from playbooks.model.report import Verdict
from tests import manifests as m
from tests.saved import NOW, ago, codes, outcome
from tests.saved_groups import Pair, SavedGroup

TIMER = "node.unneeded-timer"


def test_of_the_nodes_above_a_minimum_the_answer_says_how_many_go():
    saved = SavedGroup(5, minimum=3, flags=[])
    rivalry = saved.ask(f"node/node-{saved.serving[0]}").findings[0].facts["rivalry"]
    assert (rivalry["going"], len(rivalry["nodes"]), "2 of its 5" in saved.ask().headline) == (2, 5, True)


def test_of_the_nodes_that_compete_for_room_only_as_many_are_promised_as_will_go():
    saved = SavedGroup(5, flags=[])
    for instance in saved.serving:
        saved.pod(f"web-{instance}", instance, requests={"cpu": "1900m"})
    reports = [saved.ask(f"node/node-{each}") for each in saved.serving]
    assert sum(TIMER in codes(each) for each in reports) == 2
    assert all(each.findings[0].facts["rivalry"] for each in reports if TIMER in codes(each))


@pytest.mark.parametrize(("duration", "verdict", "left"), [("4m0s", "waiting", 350), ("47m10.5s", "held", None)])
def test_the_log_dates_an_unmarked_node(duration, verdict, left):
    saved = Pair()
    saved.logs(f"node-{saved.asked} is unneeded since 2030-05-06 11:00:00 +0000 UTC m=+1.0 duration {duration}", 10)
    report = saved.why()
    assert (outcome(report), report.ends_at and (report.ends_at - NOW).total_seconds()) == ((verdict, TIMER), left)


@pytest.mark.parametrize(
    ("code", "pod_age", "verdict"), [(TIMER, 9000, "held"), ("node.pdb", 9000, "waiting"), (TIMER, 60, "waiting")]
)
def test_an_earlier_look_dates_it_unless_it_waited_for_something_else_or_a_pod_came_since(code, pod_age, verdict):
    saved = Pair()
    saved.here()["metadata"]["creationTimestamp"] = ago(pod_age)
    world = saved.world()
    world.history = lambda _: [Sample(at=NOW - timedelta(minutes=40), verdict=Verdict.WAITING, code=code)]
    assert why(world, Target(f"node-{saved.asked}", "Node")).verdict == verdict


def test_the_status_dates_the_only_candidate_of_a_group():
    saved = Pair()
    text = f"""time: 2030-05-06 12:00:00 +0000 UTC
autoscalerStatus: Running
nodeGroups:
- name: workers
  scaleDown: {{status: CandidatesPresent, lastTransitionTime: "{ago(3600)}"}}
"""
    meta = m.metadata("cluster-autoscaler-status", "kube-system")
    saved.objects.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": {"status": text}})
    assert outcome(saved.why()) == ("held", TIMER)


def test_a_replica_set_under_the_autoscalers_fewest_keeps_its_node():
    saved = Pair("--min-replica-count=2")
    saved.here()
    saved.objects.append(m.workload("web", "shop", 1, kind="ReplicaSet"))
    assert outcome(saved.why()) == ("held", "node.few-replicas")


@pytest.mark.parametrize(
    ("requests", "usage", "expected"),
    [
        ({"cpu": "3"}, {"cpu": "20m", "memory": "9Gi"}, ("held", "node.idle-requests")),
        ({"cpu": "3"}, {"cpu": "300m", "memory": "1Mi"}, ("fine", "node.utilization")),
        ({"cpu": "3", "memory": "12Gi"}, {"cpu": "20m", "memory": "9Gi"}, ("fine", "node.utilization")),
        ({"cpu": "3"}, None, ("fine", "node.utilization")),
    ],
)
def test_a_full_node_is_held_only_if_each_request_that_fills_it_is_measured_to_be_idle(requests, usage, expected):
    saved = Pair()
    saved.pod("archive", saved.asked, requests=requests)
    sample = {"kind": "PodMetrics", "apiVersion": "metrics.k8s.io/v1beta1", "metadata": m.metadata("archive", "shop")}
    saved.objects += [sample | {"containers": [{"name": "app", "usage": usage}]}] if usage else []
    assert outcome(saved.why()) == expected


@pytest.mark.parametrize("has_peer", [True, False])
def test_a_budget_that_leaves_out_the_pods_peers_selects_only_a_primary(has_peer):
    saved = Pair()
    saved.here()
    saved.budget("db", 0)
    if has_peer:
        m.owned_by(saved.pod("standby", saved.other), "ReplicaSet", "web")
    assert saved.why().findings[0].facts["selects_primary"] is has_peer


def test_an_answer_by_default_flags_says_so_in_its_headline():
    saved = Pair().without("Deployment")
    saved.mark("DeletionCandidateOfClusterAutoscaler", 60)
    assert ("default flags" in saved.why().headline, "default flags" in Pair().why().headline) == (True, False)
