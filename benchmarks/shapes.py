"""Ordinary shapes of cluster on which work could grow faster than the input, as saved files."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from benchmarks import population
from benchmarks.population import HOST
from tests import manifests as m
from tests.lab.metrics_apis import stamp

LOG_BYTES = 10_000_000


def plain(nodes):
    return list(population.everything(population.apps(nodes), nodes))


def helm_labels(nodes):
    """Every workload keeps its pods apart, by labels of which the first is the same for all."""
    objects = plain(nodes)
    for pod in (each for each in objects if each["kind"] == "Pod" and "pod-template-hash" in _labels(each)):
        own = {"app.kubernetes.io/component": "server", "app.kubernetes.io/name": _labels(pod)["app"]}
        apart = [{"labelSelector": {"matchLabels": own}, "topologyKey": HOST}]
        pod["metadata"]["labels"] = _labels(pod) | own
        pod["spec"]["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    return objects


def many_budgets(nodes):
    """Two for each node, in the one namespace that has every pod."""
    objects = _in_one_namespace(nodes, nodes)
    others = (each for each in objects if each["kind"] == "PodDisruptionBudget")
    pattern, spare = next(others), 2 * nodes - 1 - sum(1 for _ in others)
    for name in (f"retired-{number}" for number in range(spare)):
        spec = pattern["spec"] | {"selector": {"matchLabels": {"app": name}}}
        objects.append(pattern | {"metadata": m.metadata(name, pattern["metadata"]["namespace"]), "spec": spec})
    return objects


def many_hpas(nodes):
    return _in_one_namespace(nodes, nodes // 2)


def pinned_pods(nodes):
    """Four nodes in five are under the threshold, and run a pod that selects that very node."""
    objects = plain(nodes)
    for node in (each for each in objects if each["kind"] == "Node"):
        node["status"]["allocatable"] = node["status"]["capacity"] = {"cpu": "48", "memory": "192Gi", "pods": "110"}
    for number in (each for each in range(nodes) if each % 5):
        spec = {"containers": [m.container(cpu="100m")], "nodeSelector": {HOST: population.node_name(number)}}
        objects.append(population.running_pod(f"pinned-{number}", "pinned", {}, spec, number, ("ReplicaSet", "pinned")))
    return objects


def one_falling_deployment(nodes):
    """It has a pod on every node, and half of the nodes to itself."""
    apps = [population.App(1, "falling", [*range(nodes)]), population.App(2, "busy", [*range(0, nodes, 2)])]
    return list(population.everything(apps, nodes))


def save(folder, objects, nodes, *, log_bytes=0):
    folder.mkdir()
    hpas = {each["metadata"]["name"]: each for each in objects if each["kind"] == "HorizontalPodAutoscaler"}
    pods = (each for each in objects if each["kind"] == "Pod" and _labels(each).get("app") in hpas)
    samples = [_sample(pod, hpas[_labels(pod)["app"]]) for pod in pods]
    documents = {
        "objects": {"apiVersion": "v1", "kind": "List", "items": objects},
        "usage": {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": samples},
        "groups": {"AutoScalingGroups": [_group(each) for each in range(nodes // population.NODES_A_GROUP)]},
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    if log_bytes:
        start = f"I{datetime.now(UTC):%m%d %H:%M:%S}.000000       1 eligibility.go:163]"
        lines = [f"{start} Node {population.node_name(n)} - cpu utilization 0.61\n" for n in range(nodes)]
        (folder / "autoscaler.log").write_text("".join(lines) * (log_bytes // len("".join(lines))))
    return folder


def _labels(obj):
    return obj["metadata"].get("labels", {})


def _in_one_namespace(nodes, count):
    apps = [replace(each, home="shared") if each.number < count else each for each in population.apps(nodes)]
    return list(population.everything(apps, nodes))


def _sample(pod, hpa):
    cpu, memory = (each["resource"]["current"]["averageUtilization"] for each in hpa["status"]["currentMetrics"][:2])
    told = {"metadata": pod["metadata"], "timestamp": stamp(), "window": "15s"}
    return told | {"containers": [{"name": "app", "usage": population.usage_at(cpu, memory)}]}


def _group(number):
    first, size = number * population.NODES_A_GROUP, population.NODES_A_GROUP
    members = [{"InstanceId": population.instance_id(first + n), "LifecycleState": "InService"} for n in range(size)]
    tags = [{"Key": key, "Value": value} for key, value in m.discovery_tags("lab").items()]
    sizes = {"MinSize": 1, "MaxSize": 50, "DesiredCapacity": size}
    return {"AutoScalingGroupName": f"workers-{number:02}", "Instances": members, "Tags": tags, **sizes}
