"""The removal order, judged by the real ReplicaSet, Deployment and StatefulSet controllers."""

import json
import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from playbooks.model.kinds import Ref
from playbooks.views.workload.removal_order import removed_first
from playbooks.views.workload.view import WorkloadView
from tests import manifests as m
from tests.lab.kubelets import SCRIPTED
from tests.lab.processes import wait_for
from tests.playbooks.controllers.random_workloads import NODES, draw

BATCH = 40
NEW = "lab/new-version"


def test_the_predicted_pods_are_the_ones_that_go_from_random_workloads(plane, cluster, pytestconfig):
    count, seed = pytestconfig.getoption("--random-workloads"), pytestconfig.getoption("--workload-seed")
    wrong, shapes, outcomes = [], Counter(), Counter()
    # Pods on a node that doesn't exist get collected. The taint keeps all others off.
    with plane.holding(*(m.node(name, taints=[{"key": "lab/ranked", "effect": "NoSchedule"}]) for name in NODES)):
        for first in range(0, count, BATCH):
            with plane.namespace() as namespace:
                numbers = range(first, min(count, first + BATCH))
                scenarios = [draw(random.Random(f"{seed}/{n}"), f"w{n}", namespace) for n in numbers]
                shapes.update(scenario.shape for scenario in scenarios)
                stage = _Stage(plane, namespace)
                stage.set_up(scenarios)
                for scenario, outcome, details in _scale_ins(stage, cluster, scenarios):
                    outcomes[outcome] += 1
                    if outcome == "wrong":
                        wrong.append({"name": scenario.name, "shape": scenario.shape, **details})
    print(f"{outcomes.total()} scale-ins of {count} workloads: {dict(outcomes)}; drawn: {dict(shapes)}")
    assert not wrong, json.dumps(wrong, indent=1)
    assert outcomes["exact"] >= 0.75 * outcomes.total(), "too many cuts fall inside a tie to prove much"


def _scale_ins(stage, cluster, scenarios):
    for turn in range(max(len(scenario.counts) for scenario in scenarios)):
        counts = [(scenario, scenario.counts[turn]) for scenario in scenarios if turn < len(scenario.counts)]
        before, situations = stage.live_pods(), {}
        for scenario, count in counts:
            ref = Ref(cluster.settings.name, scenario.workload["kind"], stage.namespace, scenario.name)
            situations[scenario.name] = WorkloadView(cluster.world(), ref)
            assert removed_first(situations[scenario.name]), scenario.name  # does all the reading
            stage.plane.patch(scenario.workload, {"spec": {"replicas": count}})
        after = stage.at_rest({scenario.name: count for scenario, count in counts if not scenario.is_rollout})
        ended = datetime.now(UTC)
        for scenario, count in counts:
            gone = before[scenario.name].keys() - after[scenario.name].keys()
            orders = _orders_until(situations[scenario.name], ended)
            verdicts = {_judge(order, gone) for order in orders}
            outcome = verdicts.pop() if len(verdicts) == 1 else "at a bucket's edge"
            predicted = [[pod.name for pod in tie] for tie in orders[0]]
            yield scenario, outcome, {"count": count, "gone": sorted(gone), "predicted": str(predicted)}


def _orders_until(workload_view, ended):
    """Creation times can't be scripted, so a pod's age may pass an edge before the controller looks."""
    world, pods = workload_view.world, workload_view.own_pods
    edges = {pod.metadata.creation_timestamp + timedelta(seconds=2**n / 1e9) for pod in pods for n in range(28, 42)}
    orders = [removed_first(workload_view)]
    for edge in sorted(each for each in edges if world.now <= each <= ended):
        world.now = edge + timedelta(milliseconds=1)
        orders.append(removed_first(workload_view))
    return orders


def _judge(order, gone):
    """The victims must fill the ties from the front. Only the last that each ReplicaSet reaches may have survivors."""
    reached = [tie for tie in order if any(pod.name in gone for pod in tie)]
    if not gone or reached != order[: len(reached)] or not gone <= {pod.name for tie in order for pod in tie}:
        return "wrong"
    last = {tie[0].metadata.controller.name: tie for tie in reached}.values()
    split = [tie for tie in reached if any(pod.name not in gone for pod in tie)]
    return "exact" if not split else "inside a tie" if all(tie in last for tie in split) else "wrong"


class _Stage:
    def __init__(self, plane, namespace):
        self.plane, self.namespace = plane, namespace
        self._marker = m.workload("marker", namespace, 0)
        self._marker["spec"]["template"]["spec"]["schedulerName"] = "nobody"

    def set_up(self, scenarios):
        sizes = {scenario.name: scenario.workload["spec"]["replicas"] for scenario in scenarios}
        self.plane.apply(*(scenario.workload for scenario in scenarios))
        pods = self.at_rest(sizes)
        for scenario in scenarios:
            if scenario.is_rollout:
                self.plane.patch(scenario.workload, {"spec": {"template": {"metadata": {"labels": {NEW: "true"}}}}})
                del sizes[scenario.name]
            for pod in list(pods[scenario.name].values())[: scenario.losses]:
                self._bind(pod, scenario.next_node())
                if scenario.random.random() < 0.5:
                    self.plane.call("DELETE", self.plane.path(pod))
                else:
                    self.plane.patch(pod, {"status": {"phase": "Failed"}}, "status")
        self.at_rest(sizes)
        for scenario in scenarios:
            if scenario.is_rollout and scenario.shape != "stuck rollout":
                self.plane.patch(scenario.workload, {"spec": {"paused": True}})
        pods = self.at_rest(sizes)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda scenario: self._script(scenario, pods[scenario.name].values()), scenarios))
        self.at_rest(sizes)

    def live_pods(self):
        """By workload and name."""
        found = defaultdict(dict)
        for pod in self.plane.pods(self.namespace):
            if not pod["metadata"].get("deletionTimestamp") and pod["status"]["phase"] != "Failed":
                found[pod["metadata"]["labels"]["app"]][pod["metadata"]["name"]] = pod
        return found

    def at_rest(self, sizes):
        """The live pods, once these workloads have these sizes and no rollout moves any more."""

        def pods_if_at_rest():
            versions = self._replica_set_versions()
            self._let_controllers_catch_up()
            if versions != self._replica_set_versions():
                return None
            pods = self.live_pods()
            return pods if all(len(pods[name]) == size for name, size in sizes.items()) else None

        return wait_for(pods_if_at_rest)

    def _replica_set_versions(self):
        found = self.plane.call(
            "GET", f"/apis/apps/v1/namespaces/{self.namespace}/replicasets?labelSelector=app!=marker"
        )
        return [each["metadata"]["resourceVersion"] for each in found["items"]]

    def _let_controllers_catch_up(self):
        """Their caches and queues keep the order of events, so whoever has counted a new pod has seen the rest."""
        self._marker["spec"]["replicas"] += 1
        self.plane.apply(self._marker)
        wait_for(lambda: self.plane.get(self._marker)["status"].get("replicas") == self._marker["spec"]["replicas"])

    def _script(self, scenario, pods):
        for pod in (each for each in pods if SCRIPTED in each["metadata"]["labels"]):
            node, patch = scenario.next_pod(is_new=NEW in pod["metadata"]["labels"])
            if node:
                self._bind(pod, node)
            self.plane.patch(pod, patch, "status")

    def _bind(self, pod, node):
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node}}
        self.plane.call("POST", f"{self.plane.path(pod)}/binding", binding)
