"""Random workloads, and for their pods a mix of everything that the ReplicaSet controller ranks by.

No scheduler answers to the name in their templates, so each pod is where the draw puts it, or nowhere.
"""

from dataclasses import dataclass, field
from random import Random

from tests import manifests as m
from tests.lab.kubelets import NODE, SCRIPTED, stamp

NODES = [f"ranked-{number}" for number in range(24)]
COST = "controller.kubernetes.io/pod-deletion-cost"
SHAPES = {
    "deployment": 9,
    "replica set": 2,
    "replication controller": 1,
    "stateful set": 2,
    "paused rollout": 2,
    "crowded rollout": 2,
    "stuck rollout": 3,
}
# State: weight, phase, Ready.
STATES = {
    "ready": (8, "Running", True),
    "unready": (3, "Running", False),
    "unknown": (2, "Unknown", False),
    "pending": (2, "Pending", False),
    "unscheduled": (2, "Pending", False),
}
# Seconds since Ready, by bucket. The nearest edge is a quarter of an hour away, so no run is slow enough to cross one.
READY_AGES = [(2300, 2900, 3400), (4500, 6000, 7800), (9000, 16000), (300_000, 500_000)]
COSTS = [None, None, "0", "1", "1", "9", "10", "-1", "-1", "-20", "-007", "2147483647", "-2147483648"]


@dataclass
class Scenario:
    random: Random
    shape: str
    workload: dict
    counts: list  # that it is scaled down to, one after the other
    nodes: list = field(default_factory=list)
    states: list = field(default_factory=list)
    ready_times: list = field(default_factory=list)
    costs: list = field(default_factory=list)
    restarts: list = field(default_factory=list)
    losses: int = 0  # pods that fail or are deleted early on: they linger, and their replacements are younger
    ready_new_pods: int = 0

    @property
    def name(self):
        return self.workload["metadata"]["name"]

    @property
    def is_rollout(self):
        return self.shape.endswith("rollout")

    def next_node(self):
        # ReplicaSets that shrink together race, and one may count the other's victims towards crowding or not.
        if self.shape in ("paused rollout", "stuck rollout"):
            return self.nodes.pop()
        return self.random.choice(self.nodes)

    def next_pod(self, is_new):
        """Its node, if any, and a patch of its annotations and status."""
        random = self.random
        state = random.choices(self.states, [STATES[each][0] for each in self.states])[0]
        if self.shape == "stuck rollout" and not is_new:
            state = "ready"
        elif is_new and state == "ready":
            state = "ready" if self.ready_new_pods > 0 else "unready"
            self.ready_new_pods -= 1
        _, phase, is_ready = STATES[state]

        def restarted(*names):
            return [{"name": name, "restartCount": random.choice(self.restarts)} for name in names]

        status = {
            "phase": phase,
            "conditions": [m.condition("Ready", is_ready, lastTransitionTime=random.choice(self.ready_times))],
            "containerStatuses": restarted("app", "logs"),
            "initContainerStatuses": restarted("set-up", "proxy"),
        }
        patch = {"metadata": {"annotations": {COST: random.choice(self.costs)}}}
        return (None, patch) if state == "unscheduled" else (self.next_node(), patch | {"status": status})


def draw(random, name, namespace):
    shape, replicas = random.choices(list(SHAPES), SHAPES.values())[0], random.randint(5, 10)
    workload = m.workload(name, namespace, replicas, m.container(), m.container("logs"))
    template = workload["spec"]["template"]
    template["metadata"] = {"labels": {"app": name, SCRIPTED: "true"}}
    template["spec"]["schedulerName"] = "nobody"
    template["spec"]["initContainers"] = [m.container("set-up"), m.container("proxy") | {"restartPolicy": "Always"}]
    scenario = Scenario(random, shape, workload, sorted(random.sample(range(1, replicas), 3), reverse=True))
    _draw_mix(random, scenario)
    if scenario.is_rollout:
        _as_rollout(random, scenario)
    elif shape == "stateful set":
        _as_stateful_set(random, scenario)
    elif shape == "replica set":
        workload["kind"] = "ReplicaSet"
    elif shape == "replication controller":
        workload |= {"apiVersion": "v1", "kind": "ReplicationController"}
        workload["spec"]["selector"] = {"app": name}
    return scenario


def _draw_mix(random, scenario):
    """Each rank is often the same for all pods, or the later ranks would never decide."""
    scenario.nodes = random.sample(NODES, random.choice([1, 1, 2, 3, 4]))
    scenario.states = random.choice([list(STATES)] * 3 + [["ready"]] * 3 + [["ready", "unready"]])
    scenario.costs = random.choice([COSTS, [None, "0", "-1"], [None], [None]])
    ages = random.choice([[age for bucket in READY_AGES for age in bucket]] * 2 + [READY_AGES[0], [6000], [6000]])
    scenario.ready_times = [stamp(age) for age in ages]
    scenario.restarts = [0, 0, 0, 1, 2, 3, 12]
    scenario.losses = random.choice([0, 0, 1, 2, 3])


def _as_rollout(random, scenario):
    spec = scenario.workload["spec"]
    limits = {"maxSurge": random.choice([1, 2, 3, "25%", "25%", "50%"]), "maxUnavailable": random.choice([0, 2, "25%"])}
    scenario.counts, scenario.losses = [random.choice(scenario.counts)], 0
    if scenario.shape == "crowded rollout":  # one pod goes, so there is no race
        limits["maxSurge"], scenario.counts = random.randint(1, 3), [spec["replicas"] - 1]
        scenario.nodes, scenario.states, scenario.costs = random.sample(NODES, 3), ["ready"], [None]
    else:
        scenario.nodes = list(NODES)
    # With more, an unpaused one would go on, and a paused one could count as complete.
    scenario.ready_new_pods = 0 if scenario.shape == "stuck rollout" else 1
    spec["strategy"] = {"rollingUpdate": limits}


def _as_stateful_set(random, scenario):
    spec, policy = scenario.workload["spec"], random.choice(["OrderedReady", "Parallel"])
    scenario.workload["kind"], scenario.losses = "StatefulSet", 0
    spec |= {"podManagementPolicy": policy, "ordinals": {"start": random.choice([0, 7, 96])}}
    if policy == "OrderedReady":  # it waits for each pod to start and to stop, so it needs the played kubelet
        spec["template"]["spec"]["nodeName"] = NODE
        del spec["template"]["metadata"]["labels"][SCRIPTED]
