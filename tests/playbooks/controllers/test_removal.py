import pytest

from bot.sources.decode import decode
from playbooks.controllers.replica_set import replica_set_order, settled_sizes
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.views.workload.removal_order import MAX_REPLICAS, REVISION, removed_first, victims
from playbooks.views.workload.view import WorkloadView
from tests import manifests as m
from tests.saved import NOW, Saved, ago, world_of


def pod(name, ready=3000, created=3000, restarts=0):
    """Its UID sorts as its name does. The bucket of these ages runs from 2,199 to 4,398 seconds."""
    document = m.pod(name, "shop", "node-1")
    document["metadata"] |= {"uid": name, "creationTimestamp": ago(created)}
    document["status"] = {
        "phase": "Running",
        "conditions": [m.condition("Ready", True, lastTransitionTime=ago(ready))],
        "containerStatuses": [{"name": "app", "restartCount": restarts}],
    }
    return decode(kinds.POD, document)


def order(*pods):
    return ["".join(each.name for each in tie) for tie in replica_set_order(pods, pods, NOW)]


def situation_of(saved):
    return WorkloadView(world_of(saved.documents()), Ref("default", saved.workload["kind"], "shop", "web"))


def test_pods_that_are_equal_in_every_rank_are_a_tie_whatever_their_uids():
    assert order(pod("b"), pod("c", restarts=1), pod("a"), pod("d", ready=9000)) == ["c", "ab", "d"]


def test_ready_times_in_one_bucket_leave_it_to_the_uid_and_not_to_restarts():
    assert order(pod("a", ready=4000), pod("b", ready=2500, restarts=9)) == ["a", "b"]


def test_creation_times_count_by_bucket_and_then_by_uid():
    assert order(pod("a", created=9000), pod("b", created=4000), pod("c", created=3000)) == ["b", "c", "a"]


def test_pods_that_beat_each_other_in_a_circle_are_a_tie():
    # By UID a goes before b and b before c, but by restarts c goes before a.
    assert order(pod("a"), pod("b", ready=2500), pod("c", restarts=1), pod("d", ready=2600)) == ["abc", "d"]


def test_a_pod_that_falls_between_two_equal_pods_joins_their_tie():
    assert order(pod("a"), pod("b", ready=2500), pod("c")) == ["abc"]


@pytest.mark.parametrize(("kind", "first"), [("Deployment", "web-1"), ("ReplicaSet", "web-0")])
def test_crowding_counts_only_where_the_replica_set_has_an_owner(kind, first):
    saved = Saved(3, kind=kind)
    saved.pods[0]["spec"]["nodeName"] = "node-2"
    for each, age in zip(saved.pods, (60, 600, 6000), strict=True):
        each["status"]["conditions"][0]["lastTransitionTime"] = ago(age)
    workload_view = situation_of(saved)
    assert [each.name for each in removed_first(workload_view)[0]] == [first]
    assert [each.name for each in victims(workload_view, [2])] == [first]


@pytest.mark.parametrize(
    ("is_paused", "versions"),
    [(True, "old new old old old old new new"), (False, "old old new old old new old new")],
)
def test_a_stuck_rollout_sheds_old_pods_beyond_their_share_unless_it_is_paused(is_paused, versions):
    saved = Saved(0)
    limits = {"maxSurge": 3, "maxUnavailable": 0}
    saved.workload["spec"] |= {"replicas": 5, "paused": is_paused, "strategy": {"rollingUpdate": limits}}
    for revision, (version, size) in enumerate({"old": 5, "new": 3}.items()):
        replica_set = m.owned_by(m.workload(f"web-{version}", "shop", size, kind="ReplicaSet"), "Deployment", "web")
        annotations = {REVISION: str(revision + 1), MAX_REPLICAS: "8"}
        replica_set["metadata"] |= {"labels": {"app": "web"}, "annotations": annotations}
        saved.others.append(replica_set)
        for number in range(size):
            saved.add_pod(version=version, ready=version == "old", creationTimestamp=ago(3600 + number))
    found = [pod.metadata.labels["pod-template-hash"] for (pod,) in removed_first(situation_of(saved))]
    assert found == versions.split()


def test_a_paused_rollout_drops_its_surge_when_one_replica_set_is_left():
    assert settled_sizes(0, [3], ready_new=0, count=2, min_available=None) == [0, 2]


def test_a_paused_rollout_drops_the_old_pods_when_the_new_ones_are_enough_and_ready():
    assert settled_sizes(3, [1], ready_new=3, count=3, min_available=None) == [3, 0]
    assert settled_sizes(3, [1], ready_new=2, count=3, min_available=None) == [3, 1]
