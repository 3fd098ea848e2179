"""Random small clusters, and pods to try on them."""

from dataclasses import dataclass, field

from playbooks.model.placement import ZONE
from tests import manifests as m
from tests.lab.kubelets import SCRIPTED

CLUSTER = "lab/cluster"  # every probe selects it, which keeps them off the lab's own node
HOST, GPU = "kubernetes.io/hostname", "example.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# None leaves the label out.
NODE_LABELS = {
    ZONE: ["a", "a", "a", "b", "b", "b", "c", "c", None],
    "disk": ["ssd", "ssd", "hdd", "", None],
    "generation": ["3", "5", "10", "next", None],
}
POD_LABELS = {"app": ["web", "web", "db", "cache"], "version": ["v1", "v1", "v2", None]}
TAINTS = [
    {"key": "team", "value": "data", "effect": "NoSchedule"},
    {"key": "team", "value": "web", "effect": "NoExecute"},
    {"key": "spot", "effect": "NoSchedule"},
    {"key": "spot", "effect": "PreferNoSchedule"},
]
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}


@dataclass
class Scenario:
    name: str
    namespaces: list
    nodes: list = field(default_factory=list)
    volumes: list = field(default_factory=list)
    claims: list = field(default_factory=list)
    placed_pods: list = field(default_factory=list)
    terminating: list = field(default_factory=list)

    @property
    def node_names(self):
        return [node["metadata"]["name"] for node in self.nodes]


def draw_cluster(random, name, namespaces):
    scenario = Scenario(name, namespaces)
    scenario.nodes = [_node(random, scenario, f"{name}-{number}") for number in range(random.randint(3, 5))]
    for number in range(4):
        _add_volume(random, scenario, f"{name}-{number}")
    for node in scenario.node_names:
        for number in range(random.choice([0, 1, 2, 3, 3, 4])):
            _add_resident(random, scenario, f"{node}-{number}", node)
    # The finished first: two that held one host port at once, as no real pods can, would both lose it when one ends.
    scenario.placed_pods.sort(key=lambda pod: pod["status"]["phase"] not in ("Succeeded", "Failed"))
    return scenario


def draw_probe(random, scenario, name):
    """Few constraints on each pod, so that one seldom hides behind another."""
    pod = _pod(random, name, scenario.namespaces[0], nodeSelector={CLUSTER: scenario.name})
    pod["spec"]["tolerations"] = random.choice([[{"operator": "Exists"}], _tolerations(random)])
    features = [_requests, _node_selector, _node_affinity, _host_ports, _claims, _affinity, _anti_affinity, _spread]
    for add in dict.fromkeys(random.choices(features, [5, 1, 2, 3, 2, 3, 2, 10], k=random.choice([1, 1, 2, 2, 3]))):
        add(random, scenario, pod["spec"])
    return pod


def bound_volume(name, namespace):
    """A volume and its claim, which the scheduler takes as bound without waiting for the volume controller."""
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    spec = shared | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "example.com", "volumeHandle": name}}
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}
    meta = m.metadata(name, namespace, annotations={"pv.kubernetes.io/bind-completed": "yes"})
    spec = shared | {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    return volume, {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": meta, "spec": spec}


def _labels(random, choices):
    return {key: value for key, values in choices.items() if (value := random.choice(values)) is not None}


def _pod(random, name, namespace, **spec):
    labels = _labels(random, POD_LABELS) | {SCRIPTED: "true"}
    spec = {"containers": [m.container()], "affinity": {}, **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": m.metadata(name, namespace, labels=labels), "spec": spec}


def _node(random, scenario, name):
    labels = _labels(random, NODE_LABELS) | {HOST: name, CLUSTER: scenario.name}
    size = {"cpu": random.choice(["1500m", "2", "3"]), "memory": random.choice(["2Gi", "4Gi", "3G"])}
    size |= {"pods": random.choice(["3", "58", "58", "58", "58"])} | random.choice([{}, {GPU: "1"}, {GPU: "2"}])
    # The lab has no node controller to add the taints that go with these states.
    state = random.choices([[], [CORDON], [NOT_READY]], [10, 2, 1])[0]
    taints = random.sample(TAINTS, random.choice([0, 0, 0, 1, 1, 2])) + state
    node = m.node(name, labels=labels, taints=taints, ready=NOT_READY not in state, **size)
    node["spec"]["unschedulable"] = CORDON in state
    return node


def _add_volume(random, scenario, name):
    volume, claim = bound_volume(name, scenario.namespaces[0])
    zones = [[_expression(ZONE, "In", *random.sample("abc", random.choice([1, 1, 2])))] for _ in range(2)]
    local = [_expression(HOST, "In", random.choice(scenario.node_names))]
    if terms := [{"matchExpressions": each} for each in random.choice([zones[:1]] * 3 + [zones, [local], []])]:
        volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    scenario.volumes.append(volume)
    scenario.claims.append(claim)


def _add_resident(random, scenario, name, node):
    namespace = random.choices(scenario.namespaces, [3, 1])[0]
    # Without the toleration, a NoExecute taint would evict it.
    pod = _pod(random, name, namespace, nodeName=node, tolerations=[{"operator": "Exists"}])
    pod["spec"]["containers"] = [m.container(cpu=random.choice(["0", "250m", "500m"]), memory="512Mi")]
    for add, share in ((_requests, 0.15), (_host_ports, 0.5), (_anti_affinity, 0.08)):
        if random.random() < share:
            add(random, scenario, pod["spec"])
    state = random.choices(["Running", "Pending", "Succeeded", "Failed", "terminating"], [10, 1, 1, 1, 2])[0]
    pod["status"] = {"phase": "Running" if state == "terminating" else state}
    scenario.placed_pods.append(pod)
    if state == "terminating":
        scenario.terminating.append(pod)


def _expression(key, operator, *values):
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


def _tolerations(random):
    found = []
    for taint in random.sample([*TAINTS, CORDON, NOT_READY], random.randint(0, 4)):
        key = {"key": taint["key"]}
        by_key = [key | {"operator": "Exists"}, key | {"value": taint.get("value", "")}, key | {"value": "other"}]
        effect = random.choice([{}, {"effect": taint["effect"]}, {"effect": "NoExecute"}])
        found.append(random.choice([*by_key, *by_key, {"operator": "Exists"}]) | effect)
    return found


def _requests(random, _, spec):
    """In steps that often fill a node exactly."""

    def container(name, scale=1):
        amounts = {"cpu": f"{250 * scale * random.randint(0, 3)}m", "memory": f"{512 * scale * random.randint(0, 2)}Mi"}
        resources = random.choice([{"requests": amounts}, {"limits": amounts}, {"requests": amounts, "limits": roomy}])
        if random.random() < 0.1:
            resources["limits"] = resources.get("limits", {}) | {GPU: "1"}
        return m.container(name) | {"resources": resources}

    roomy = {"cpu": "8", "memory": "32Gi"}
    spec["containers"][0] |= container("app")
    spec["containers"] += [container("logs")] if random.random() < 0.3 else []
    for number in range(random.choice([0, 1, 2, 2, 3])):
        sidecar = container(f"sidecar-{number}") | {"restartPolicy": "Always"}
        spec.setdefault("initContainers", []).append(random.choice([sidecar, container(f"set-up-{number}", 2)]))


def _host_ports(random, _, spec):
    port = {"containerPort": 80, "hostPort": random.choice([80, 80, 80, 443])}
    port |= random.choice([{}, {}, {}, {"protocol": "UDP"}, {"hostIP": "127.0.0.1"}, {"hostIP": "127.0.0.2"}])
    listener = m.container("listener") | {"ports": [port, {"containerPort": 443}]}
    place, more = random.choices(
        [("containers", {}), ("initContainers", {"restartPolicy": "Always"}), ("initContainers", {})], [4, 1, 1]
    )[0]
    spec.setdefault(place, []).append(listener | more)


def _claims(random, scenario, spec):
    names = [each["metadata"]["name"] for each in random.sample(scenario.claims, random.choice([1, 1, 2]))]
    spec["volumes"] = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]
    spec["containers"][0]["volumeMounts"] = [{"name": name, "mountPath": f"/{name}"} for name in names]


def _node_selector(random, _, spec):
    key = random.choice([ZONE, "disk"])
    spec["nodeSelector"][key] = random.choice([each for each in NODE_LABELS[key] if each is not None])


def _node_affinity(random, scenario, spec):
    def expression():
        key, operator = (
            random.choice(list(NODE_LABELS)),
            random.choice(["In", "NotIn", "Exists", "DoesNotExist", "", ""]),
        )
        if not operator:
            return _expression("generation", random.choice(["Gt", "Lt"]), random.choice(["3", "5", "6"]))
        values = random.sample([each for each in NODE_LABELS[key] if each is not None], 2)
        return _expression(key, operator, *(values if operator in ("In", "NotIn") else ()))

    def term():
        by_label = {"matchExpressions": [expression() for _ in range(random.choice([1, 1, 2]))]}
        name = _expression("metadata.name", random.choice(["In", "NotIn"]), random.choice(scenario.node_names))
        return random.choices(
            [by_label, {"matchFields": [name]}, by_label | {"matchFields": [name]}, {}], [12, 2, 1, 1]
        )[0]

    terms = [term() for _ in range(random.choice([1, 1, 2]))]
    spec["affinity"]["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}


def _pod_selector(random):
    app = random.choice(POD_LABELS["app"])
    expressions = [_expression("app", "In", "web", "db"), _expression("app", "NotIn", app)]
    expressions += [_expression("app", "Exists"), _expression("version", "DoesNotExist")]
    selectors = [{"matchLabels": {"app": app}}, {"matchExpressions": [random.choice(expressions)]}, {}, None]
    selector = random.choices(selectors, [10, 8, 1, 1])[0]
    return {} if selector is None else {"labelSelector": selector}


def _pod_terms(random, scenario):
    def term():
        named = {"matchLabels": {"kubernetes.io/metadata.name": scenario.namespaces[1]}}
        scopes = [{"namespaces": scenario.namespaces[1:]}, {"namespaces": scenario.namespaces}]
        scopes += [{"namespaceSelector": named}, {"namespaceSelector": named, "namespaces": scenario.namespaces[:1]}]
        scope = random.choice([*scopes, {"namespaceSelector": {}}, *[{}] * 8])
        return {"topologyKey": random.choice([HOST, HOST, ZONE, ZONE, "disk"])} | _pod_selector(random) | scope

    return {REQUIRED: [term() for _ in range(random.choice([1, 1, 1, 2]))]}


def _affinity(random, scenario, spec):
    spec["affinity"]["podAffinity"] = _pod_terms(random, scenario)


def _anti_affinity(random, scenario, spec):
    spec["affinity"]["podAntiAffinity"] = _pod_terms(random, scenario)


def _spread(random, scenario, spec):
    # Few pods match a narrow selector, and then no domain is ahead.
    everyone = {"labelSelector": {"matchExpressions": [_expression("app", "Exists")]}}
    spec["topologySpreadConstraints"] = []
    for key in random.sample([HOST, ZONE, "disk"], random.choice([1, 1, 2])):
        spread = {"topologyKey": key, "maxSkew": random.choice([1, 1, 1, 2])}
        spread |= random.choice([_pod_selector(random), everyone])
        spread["whenUnsatisfiable"] = random.choices(["DoNotSchedule", "ScheduleAnyway"], [9, 1])[0]
        if spread["whenUnsatisfiable"] == "DoNotSchedule" and random.random() < 0.3:
            spread["minDomains"] = random.randint(2, 5)
        if "labelSelector" in spread and "version" not in str(spread) and random.random() < 0.3:
            spread["matchLabelKeys"] = ["version"]
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            spread |= random.choice([{}, {policy: "Honor"}, {policy: "Ignore"}])
        spec["topologySpreadConstraints"].append(spread)
    if random.random() < 0.4:  # something for the affinity policy to honor
        _node_affinity(random, scenario, spec)
