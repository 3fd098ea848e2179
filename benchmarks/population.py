"""A seeded cluster: for each node, one HPA and 30 pods, and a group for each ten."""

import random
from dataclasses import dataclass

from tests import manifests as m
from tests.lab.kubelets import stamp

REVISION = 1  # raise it with any change here, so that the stores are filled again
PODS_A_NODE, NODES_A_GROUP, APPS_A_NAMESPACE = 30, 10, 20
AGENTS = ("aws-node", "kube-proxy")
SIZES = (4, 8, 12, 16, 20, 24, 28, 36, 48, 84)  # 28 on average
ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
ZONE, HOST, DAY = "topology.kubernetes.io/zone", "kubernetes.io/hostname", 86400
# Of 20 HPAs. A pod requests 350m and 1000Mi, and both targets are 80%.
MOODS = [*["busy"] * 11, *["near"] * 2, *["memory"] * 2, *["falling"] * 2, *["rested"] * 2, "queue"]
PERCENT = {
    "busy": (81, 40),
    "near": (74, 40),
    "memory": (10, 76),
    "falling": (40, 30),
    "rested": (20, 20),
    "queue": (30, 30),
}


@dataclass
class App:
    number: int
    mood: str
    nodes: list
    home: str = ""  # its namespace, if not the usual one

    @property
    def name(self):
        return f"app-{self.number:04}"

    @property
    def namespace(self):
        return self.home or f"team-{self.number // APPS_A_NAMESPACE:02}"

    @property
    def labels(self):
        return {"app": self.name, "pod-template-hash": "5d8f7c9b6d", "app.kubernetes.io/part-of": self.namespace}

    @property
    def pods(self):
        return [f"{self.name}-5d8f7c9b6d-{n:05}" for n in range(len(self.nodes))]

    @property
    def usage(self):
        return usage_at(*PERCENT[self.mood])


def usage_at(cpu, memory):
    return {"cpu": f"{3_500_000 * cpu}n", "memory": f"{10240 * memory}Ki"}


def node_name(number):
    return f"ip-10-0-{number // 250}-{number % 250 + 1}.ec2.internal"


def instance_id(number):
    return f"i-{number + 1:017x}"


def is_light(number):
    """A fifth of the nodes are under the autoscaler's threshold, so their pods must be fitted elsewhere."""
    return number % 5 == 0


def apps(nodes):
    rng, found = random.Random(1), []
    for number in range(nodes):
        size, chosen = SIZES[number % len(SIZES)], {}
        while len(chosen) < size:
            candidate = rng.randrange(nodes)
            if not is_light(candidate) or rng.random() < 0.3:
                chosen[candidate] = None
        found.append(App(number, MOODS[(number * 7 + number // 20) % len(MOODS)], list(chosen)))
    return found


def node(number):
    labels = {HOST: node_name(number), ZONE: ZONES[number % 3], "node.kubernetes.io/instance-type": "m6i.4xlarge"}
    labels |= {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    made = m.node(node_name(number), instance_id(number), labels, since=stamp(DAY), cpu="16", memory="64Gi", pods="110")
    made["status"]["images"] = [
        {"names": [f"example.com/app-{n}@sha256:{n:064x}"], "sizeBytes": 9**8} for n in range(25)
    ]
    return made


def pod_spec(app):
    container = m.container(cpu="350m", memory="1000Mi") | {"ports": [{"containerPort": 8080, "name": "http"}]}
    container["env"] = [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(5)]
    container["readinessProbe"] = {"httpGet": {"path": "/ready", "port": "http"}}
    spec, own = {"containers": [container]}, {"matchLabels": {"app": app.name}}
    if app.number % 7 == 0:
        spread = {"maxSkew": 20, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own}
        spec["topologySpreadConstraints"] = [spread]
    if app.number % 19 == 0:
        apart = [{"labelSelector": own, "topologyKey": HOST}]
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    if app.number % 97 == 0:
        spec["volumes"] = [{"name": "cache", "emptyDir": {}}]
    return spec


def running_pod(name, namespace, labels, spec, number, owner):
    since = stamp(DAY)
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    started = {"name": "app", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": since}}}
    started |= {"image": "example.com/app", "imageID": f"example.com/app@sha256:{number:064x}"}
    status = {"phase": "Running", "startTime": since, "containerStatuses": [started]}
    status["conditions"] = [m.condition(kind, True, lastTransitionTime=since) for kind in kinds]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": m.metadata(name, namespace, labels=labels), "status": status}
    return m.owned_by(pod | {"spec": spec | {"nodeName": node_name(number)}}, *owner)


def autoscaler_of(app):
    """With the status that its controller would have given it."""
    count, (cpu, memory) = len(app.nodes), PERCENT[app.mood]
    metrics = [m.resource("cpu", 80), m.resource("memory", 80)]
    current = [
        {"type": "Resource", "resource": {"name": name, "current": {"averageUtilization": percent}}}
        for name, percent in (("cpu", cpu), ("memory", memory))
    ]
    if app.mood == "queue":
        metrics.append(m.external("queue", m.average("10")))
        current.append(
            {"type": "External", "external": {"metric": {"name": "queue"}, "current": {"averageValue": "10"}}}
        )
    hpa = m.hpa(
        m.workload(app.name, app.namespace, count),
        *metrics,
        minimum=count if app.mood == "rested" else 2,
        maximum=max(200, 2 * count),
    )
    able = "ScaleDownStabilized" if app.mood == "falling" else "ReadyForNewScale"
    conditions = [m.condition("AbleToScale", True, able), m.condition("ScalingActive", True, "ValidMetricFound")]
    status = {"currentReplicas": count, "desiredReplicas": count, "currentMetrics": current, "conditions": conditions}
    return hpa | {"status": status | {"lastScaleTime": stamp(3600)}}


def objects_of(app):
    count, spec = len(app.nodes), pod_spec(app)
    for kind, name in (("Deployment", app.name), ("ReplicaSet", f"{app.name}-5d8f7c9b6d")):
        made = m.workload(app.name, app.namespace, count, kind=kind)
        made["metadata"] |= {"name": name, "labels": {"app": app.name}}
        made["spec"]["template"]["spec"] = spec
        made["status"] = {"replicas": count, "readyReplicas": count, "observedGeneration": 1}
        made["status"] |= {"updatedReplicas": count} if kind == "Deployment" else {}
        yield made if kind == "Deployment" else m.owned_by(made, "Deployment", app.name)
    for name, number in zip(app.pods, app.nodes, strict=True):
        yield running_pod(name, app.namespace, app.labels, spec, number, ("ReplicaSet", f"{app.name}-5d8f7c9b6d"))
    yield autoscaler_of(app)
    if app.number % 3 == 0:
        budget = {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": m.metadata(app.name, app.namespace),
        }
        allowed = {"disruptionsAllowed": 1, "currentHealthy": count, "desiredHealthy": count - 1, "expectedPods": count}
        yield budget | {
            "spec": {"selector": {"matchLabels": {"app": app.name}}, "maxUnavailable": 1},
            "status": allowed,
        }
    about = {"kind": "HorizontalPodAutoscaler", "name": app.name, "namespace": app.namespace}
    for n in range(3):
        told = {"involvedObject": about, "reason": "SuccessfulRescale", "message": f"New size: {count}", "count": 1}
        yield {"apiVersion": "v1", "kind": "Event", "metadata": m.metadata(f"{app.name}.{n}", app.namespace), **told}


def everything(population, nodes):
    yield m.autoscaler("lab") | {"status": dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), 1)}
    for number in range(nodes):
        yield node(number)
        for agent in AGENTS:
            spec = {"containers": [m.container(cpu="25m", memory="64Mi")], "tolerations": [{"operator": "Exists"}]}
            yield running_pod(f"{agent}-{number}", "kube-system", {"app": agent}, spec, number, ("DaemonSet", agent))
    for app in population:
        yield from objects_of(app)
