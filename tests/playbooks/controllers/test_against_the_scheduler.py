"""Where a pod fits, judged by the real scheduler."""

import json
import random
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from bot.sources.decode import decode
from playbooks.model import kinds
from playbooks.views.node.destinations import layout_of
from tests import manifests as m
from tests.lab.kubelets import SCRIPTED
from tests.lab.processes import wait_for
from tests.playbooks.controllers.random_clusters import HOST, bound_volume, draw_cluster, draw_probe

PROBES_PER_CLUSTER = 13
OBSTACLES = {"selector", "taint", "room", "port", "volume", "affinity", "anti-affinity", "spread"}


def test_the_scheduler_accepts_exactly_the_nodes_without_an_obstacle_for_random_pods(plane, cluster, pytestconfig):
    count, seed = pytestconfig.getoption("--random-fits"), pytestconfig.getoption("--fit-seed")
    wrong, outcomes, verdicts = [], Counter(), Counter()
    for first in range(0, count, PROBES_PER_CLUSTER):
        with plane.namespace() as home, plane.namespace() as other:
            scenario = draw_cluster(random.Random(f"{seed}/cluster/{first}"), f"fit-{first}", [home, other])
            with _staged(plane, scenario):
                layout = layout_of(cluster.world())
                for number in range(first, min(count, first + PROBES_PER_CLUSTER)):
                    probe = draw_probe(random.Random(f"{seed}/{number}"), scenario, f"p{number}")
                    stored, accepted = _accepting_nodes(plane, cluster, probe, scenario.node_names)
                    outcomes["scheduled" if accepted else "unschedulable"] += 1
                    # As written, too: a template lacks what the API server fills in, such as requests from limits.
                    for pod in (stored, decode(kinds.POD, probe)):
                        obstacles = dict(layout.obstacles(pod))
                        if accepted != {name for name, found in obstacles.items() if not found}:
                            wrong.append({"probe": probe, "accepted": sorted(accepted), "replay": str(obstacles)})
                    for name in scenario.node_names:
                        found = {obstacle.kind for obstacle in obstacles[name]}
                        verdicts["several" if len(found) > 1 else min(found, default="fits")] += 1
    wait_for(lambda: not any(each["metadata"]["name"].startswith("fit-") for each in _volumes(plane)))
    print(f"{count} pods: {dict(outcomes)}; {verdicts.total()} verdicts on a node: {dict(verdicts)}")
    assert not wrong, json.dumps(wrong)
    assert min(outcomes["scheduled"], outcomes["unschedulable"]) >= count // 10, "too one-sided to prove much"
    assert verdicts.keys() >= OBSTACLES, "each kind of obstacle must be the only one on some node"


@pytest.mark.parametrize(
    ("fault", "in_its_words"),
    [
        ("doesn't exist", '"data" not found'),
        ("is being deleted", "is being deleted"),
        ("has lost its volume", "non-existent persistentvolume"),
    ],
)
def test_a_pod_with_a_broken_claim_fits_nowhere(plane, cluster, namespace, fault, in_its_words):
    _, claim = bound_volume("data", namespace)
    claim["metadata"]["finalizers"] = ["lab/in-use"]
    if fault == "has lost its volume":
        plane.apply(claim)
        wait_for(lambda: plane.get(claim)["status"]["phase"] == "Lost")
    elif fault == "is being deleted":
        del claim["spec"]["volumeName"], claim["metadata"]["annotations"]
        plane.apply(claim)
        plane.call("DELETE", plane.path(claim))
    pod = m.pod("", namespace, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    pod["metadata"] = {"generateName": "db-", "namespace": namespace}

    def refused():
        """A new pod each time, until the scheduler's cache has the claim as it is now."""
        made = plane.call("POST", f"/api/v1/namespaces/{namespace}/pods", pod)
        assert _decision(plane, made) is None
        return in_its_words in plane.get(made)["status"]["conditions"][0]["message"] and made["metadata"]["name"]

    world, name = cluster.world(), wait_for(refused)
    obstacles = dict(layout_of(world).obstacles(world.pod(namespace, name)))
    assert {tuple(e.text for e in found if e.kind == "volume") for found in obstacles.values()} == {
        (f"its volume claim data {fault}",)
    }
    if fault != "doesn't exist":
        plane.patch(claim, {"metadata": {"finalizers": None}})


def _volumes(plane):
    return plane.call("GET", "/api/v1/persistentvolumes")["items"]


@contextmanager
def _staged(plane, scenario):
    # The scheduler keeps each kind in a cache of its own. It has caught up when a pod that needs the last of each runs.
    name = f"{scenario.name}-last"
    volume, claim = bound_volume(name, scenario.namespaces[0])
    node = m.node(name, labels={HOST: name})
    marker = m.pod(name, scenario.namespaces[0], nodeSelector={HOST: name})
    marker["metadata"]["labels"] = {SCRIPTED: "true"}
    marker["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    volumes = [*scenario.volumes, volume]
    with plane.holding(*volumes, *scenario.nodes, node), ExitStack() as stack:
        # The volume controller marks a claim Lost if it sees it before its volume, and then its pod fits nowhere.
        wait_for(lambda: all(plane.get(each)["status"]["phase"] == "Available" for each in volumes))
        stack.enter_context(plane.holding(*scenario.claims, claim))
        plane.apply(marker)
        wait_for(lambda: plane.get(marker)["spec"].get("nodeName"))
        plane.call("DELETE", f"{plane.path(marker)}?gracePeriodSeconds=0")
        plane.apply(*scenario.placed_pods)
        for pod in scenario.terminating:
            plane.call("DELETE", plane.path(pod))
        yield


def _accepting_nodes(plane, cluster, probe, nodes):
    """The pod as the live source reads it, and every node that the scheduler would put it on.

    The scheduler tries a pod's nominated node first, so a pod that lands elsewhere was refused there.
    """
    stored, accepted, namespace = None, set(), probe["metadata"]["namespace"]
    for node in nodes:
        if node in accepted:
            continue
        name = f"{probe['metadata']['name']}-for-{node}"
        pod = probe | {"metadata": probe["metadata"] | {"name": name}}
        plane.apply(pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": "lab/not-yet"}]}})
        stored = stored or cluster.world().pod(namespace, name)
        plane.patch(pod, {"status": {"nominatedNodeName": node}}, "status")
        home = _decision(plane, plane.patch(pod, {"spec": {"schedulingGates": None}}))
        plane.call("DELETE", f"{plane.path(pod)}?gracePeriodSeconds=0")
        if home is None:
            assert not accepted, f"{name} is unschedulable, but the same pod went to {accepted}"
            break
        accepted.add(home)
    return stored, accepted


def _decision(plane, pod):
    """Its node, or None once it is called unschedulable."""
    meta = pod["metadata"]
    query = {"watch": "true", "timeoutSeconds": 60, "resourceVersion": meta["resourceVersion"]}
    query["fieldSelector"] = f"metadata.name={meta['name']}"
    with plane.request("GET", f"/api/v1/namespaces/{meta['namespace']}/pods", params=query, stream=True) as watch:
        for line in watch.iter_lines(chunk_size=None):
            seen = json.loads(line)["object"]
            reasons = [each.get("reason") for each in seen["status"].get("conditions", [])]
            if seen["spec"].get("nodeName") or "Unschedulable" in reasons:
                return seen["spec"].get("nodeName")
    raise AssertionError(f"the scheduler never decided on {meta['name']}: {plane.get(pod)['status']}")
