"""Which pods may be evicted, from which nodes, on a cluster that is read whole."""

import pytest

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SCALE_DOWN_DISABLED
from playbooks.fixes.build import build
from playbooks.fixes.kinds import node_drain
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.safety.evictions import check_eviction, shortfall
from playbooks.model.fix import Fix, FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.steps import EvictPod
from tests import manifests as m
from tests.playbooks.fixes.worlds import live
from tests.saved import ago
from tests.saved_groups import SavedGroup
from tests.saved_pools import OPT_OUT, with_room

SCRATCH = [{"name": "scratch", "emptyDir": {}}]
OWNER = Ref("default", "ReplicaSet", "shop", "web")


class Web(SavedGroup):
    """Three nodes. The first runs one of a ReplicaSet's two pods, and the second the other."""

    def __init__(self, flags=(), **group):
        super().__init__(serving=3, flags=flags, **group)
        self.node, self.owner = self.node_of(self.serving[0]), m.workload("web", "shop", 2, kind="ReplicaSet")
        self.name = self.node["metadata"]["name"]
        self.first, self.second = (self.pod(f"web-{at}", self.serving[at]) for at in range(2))
        for pod in (self.first, self.second):
            m.owned_by(pod, "ReplicaSet", "web")["metadata"]["labels"] = {"app": "web"}
        self.objects.append(self.owner)

    def drain(self, *denied):
        return drain(live(self, *denied), self.name)

    def eviction(self, *denied):
        """What the check just before it decides."""
        self.node["spec"]["unschedulable"] = True
        step = EvictPod(Ref("default", "Pod", "shop", "web-0"), "uid-web-0", self.name)
        gone, against = check_eviction(live(self, *denied), step)
        return "skip" if gone else "stop" if against else "evict"


def drain(world, *nodes):
    return build(world, FixRequest(Ref("default", "Node", "", nodes[0]), DrainNodes(nodes)))


@pytest.mark.parametrize(
    ("metadata", "spec", "may_go"),
    [
        ({}, {}, True),
        ({"ownerReferences": []}, {}, False),
        (m.owned_by({"metadata": {}}, "Job", "nightly", "batch/v1")["metadata"], {}, False),
        ({"annotations": {SAFE_TO_EVICT: "false"}}, {}, False),
        ({"annotations": {SAFE_TO_EVICT: "on-completion"}}, {}, False),
        ({"annotations": {OPT_OUT: "true"}}, {}, False),
        ({}, {"volumes": SCRATCH}, False),
        ({"annotations": {SAFE_TO_EVICT: "true"}}, {"volumes": SCRATCH}, True),
        ({}, {"tolerations": [{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]}, False),
        ({}, {"nodeSelector": {"pool": "none"}}, False),
    ],
)
def test_a_pod_that_must_stay_gets_no_drain_and_no_eviction(metadata, spec, may_go):
    web = Web()
    web.first["metadata"] |= metadata
    web.first["spec"] |= spec
    assert (isinstance(web.drain(), Fix), web.eviction()) == (may_go, "evict" if may_go else "stop")


@pytest.mark.parametrize(
    ("spec", "is_ready", "verdict"),
    [
        ({"replicas": 1}, True, "stop"),
        ({"replicas": 1}, False, "evict"),
        ({"template": {"spec": {"nodeName": "here"}}}, True, "stop"),
        ({"template": None}, True, "evict"),
        ({"selector": None}, True, "stop"),
    ],
)
def test_a_pod_is_evicted_only_if_its_workload_stays_up_and_replaces_it_elsewhere(spec, is_ready, verdict):
    web = Web()
    web.owner["spec"] |= spec
    web.first["status"]["conditions"] = [m.condition("Ready", is_ready)]
    assert web.eviction() == verdict


def test_no_eviction_is_made_while_another_pod_of_the_workload_is_not_ready():
    web = Web()
    web.second["status"]["conditions"] = []
    assert web.eviction() == "stop"


@pytest.mark.parametrize("denied", ["ReplicaSet", "Pod"])
def test_a_workload_that_cannot_be_read_counts_as_short(denied):
    assert [bool(shortfall(live(Web(), *each), OWNER)) for each in ([], [denied])] == [False, True]


@pytest.mark.parametrize("denied", ["Pod", "Node", "Group", "PersistentVolumeClaim"])
def test_nothing_is_drained_or_evicted_after_a_failed_read(denied):
    web = Web()
    web.first["spec"]["volumes"] = [web.claimed()]
    assert (isinstance(web.drain(denied), Fix), web.eviction(denied)) == (False, "stop")


@pytest.mark.parametrize("metadata", [{"name": "web-9"}, {"uid": "another"}, {"deletionTimestamp": ago(5)}], ids=str)
def test_a_pod_that_has_gone_is_skipped(metadata):
    web = Web()
    web.first["metadata"] |= metadata
    assert web.eviction() == "skip"


def test_no_pod_is_evicted_from_a_node_that_has_gone():
    web = Web()
    web.objects.remove(web.node)
    assert web.eviction() == "stop"


@pytest.mark.parametrize(
    "metadata",
    [{"deletionTimestamp": ago(5)}, {"annotations": {SCALE_DOWN_DISABLED: "true"}}, {"annotations": {OPT_OUT: "true"}}],
    ids=str,
)
def test_a_node_that_is_leaving_or_marked_to_stay_is_not_drained(metadata):
    web = Web()
    web.node["metadata"] |= metadata
    assert not isinstance(web.drain(), Fix)


def test_no_node_is_drained_while_scale_down_is_off():
    assert not isinstance(Web(["--scale-down-enabled=false"]).drain(), Fix)


def test_an_empty_node_is_drained_only_with_others_and_only_if_it_is_seen_to_be_empty():
    web = Web()
    empty = f"node-{web.serving[2]}"
    drains = drain(live(web), empty), drain(live(web), web.name, empty), drain(live(web, empty), web.name, empty)
    assert [isinstance(each, Fix) for each in drains] == [False, True, False]


@pytest.mark.parametrize("limit", ["MOST_NODES", "MOST_PODS"])
@pytest.mark.parametrize(("most", "is_offered"), [(2, True), (1, False)])
def test_a_drain_is_bounded(monkeypatch, limit, most, is_offered):
    web = Web()
    monkeypatch.setattr(node_drain, limit, most)
    assert isinstance(drain(live(web), web.name, f"node-{web.serving[1]}"), Fix) is is_offered


def test_a_cordoned_node_without_a_provider_id_counts_towards_the_minimum():
    web = Web(minimum=2)
    cordoned = web.node_of(web.serving[2])
    cordoned["metadata"]["name"], cordoned["spec"] = web.serving[2], {"unschedulable": True}
    assert not isinstance(web.drain(), Fix)


def test_a_drain_promises_a_removal_only_by_an_autoscaler_that_works_and_manages_the_node():
    working, stopped, untagged = Web(), Web(), Web()
    stopped.autoscaler["spec"]["replicas"] = 0
    untagged.group["Tags"] = []
    worlds = [(live(each), each.name) for each in (working, stopped, untagged)] + [(live(with_room("1")), "node-a")]
    effects = [drain(*each).effect.text for each in worlds]
    assert ["Cluster Autoscaler" in each for each in effects] == [True, False, False, False]
    assert ["Karpenter" in each for each in effects] == [False, False, False, True]


def without_a_claim(fleet):
    fleet.objects.remove(fleet.claims["a"])


def with_a_stuck_launch(fleet):
    fleet.add("NodeClaim", "default-c", spec={}, status={})


@pytest.mark.parametrize(
    ("change", "is_offered"),
    [
        pytest.param(lambda fleet: fleet.opt_out("agent-a"), False, id="daemon-opts-out"),
        pytest.param(without_a_claim, False, id="no-claim"),
        pytest.param(lambda fleet: fleet.uninitialized("a"), False, id="uninitialized"),
        pytest.param(with_a_stuck_launch, False, id="stuck-launch"),
        pytest.param(lambda fleet: fleet.karpenter["status"].update(readyReplicas=0), False, id="karpenter-down"),
        pytest.param(lambda fleet: fleet.karpenter["spec"].update(replicas=0), False, id="karpenter-off"),
        pytest.param(lambda fleet: fleet.karpenter.pop("status"), True, id="karpenter-without-status"),
        pytest.param(lambda fleet: fleet.objects.remove(fleet.karpenter), True, id="karpenter-elsewhere"),
    ],
)
def test_one_of_karpenters_nodes_is_drained_only_if_karpenter_could_then_remove_it(change, is_offered):
    fleet = with_room("1")
    change(fleet)
    assert isinstance(drain(live(fleet), "node-a"), Fix) is is_offered


@pytest.mark.parametrize(
    "pool", [{"budgets": [{"nodes": "0"}]}, {"consolidateAfter": "Never"}, {"replicas": 2}], ids=str
)
def test_no_node_is_drained_that_its_pool_would_keep(pool):
    assert not isinstance(drain(live(with_room("1", **pool)), "node-a"), Fix)


def test_only_a_pool_that_is_known_to_be_gone_rules_out_a_drain():
    fleet = with_room("1")
    fleet.pool["metadata"]["name"] = "another"
    worlds = live(fleet), live(fleet, "NodePool"), fleet.world()
    assert [isinstance(drain(each, "node-a"), Fix) for each in worlds] == [False, True, True]
