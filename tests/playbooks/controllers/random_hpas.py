"""Random HPAs with their pods and metrics.

The target is a Fleet, which has a scale subresource but no controller, so its pods stay exactly as drawn.
"""

from dataclasses import dataclass, field

from tests import manifests as m
from tests.lab.kubelets import NODE, SCRIPTED, stamp

UNLIMITED = {
    "scaleUp": {"stabilizationWindowSeconds": 0, "policies": [m.policy("Pods", 10000, 1)]},
    "scaleDown": {"stabilizationWindowSeconds": 0, "policies": [m.policy("Percent", 100, 1)]},
}
# State: weight, phase, Ready, seconds since its start, seconds since Ready changed. None is near a limit.
STATES = {
    "ready": (40, "Running", True, 3600, 3590),
    "just ready": (2, "Running", True, 60, 40),
    "ready after its sample": (2, "Running", True, 60, -600),
    "starting": (2, "Running", False, 60, 60),
    "never ready": (2, "Running", False, 3600, 3595),
    "went unready": (2, "Running", False, 3600, 600),
    "no condition": (1, "Running", None, 3600, 0),
    "pending": (2, "Pending", False, 30, 30),
    "succeeded": (2, "Succeeded", False, 3600, 600),
    "failed": (2, "Failed", False, 3600, 600),
    "terminating": (2, "Running", True, 3600, 3590),
    "unmeasured": (3, "Running", True, 3600, 3590),
}


@dataclass
class Scenario:
    fleet: dict
    hpa: dict = None
    pods: list = field(default_factory=list)
    terminating: list = field(default_factory=list)
    usage: dict = field(default_factory=dict)
    custom: dict = field(default_factory=dict)
    external: dict = field(default_factory=dict)


def draw(random, name, namespace):
    current = random.choices([0, *range(1, 9), 12, 25], [1, *[6] * 8, 3, 1])[0]
    running = max(0, current + random.choice([0] * 8 + [-1, 1, 2]))
    fleet = {"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": m.metadata(name, namespace)}
    scenario = Scenario(
        fleet | {"spec": {"replicas": current}, "status": {"replicas": running, "selector": f"app={name}"}}
    )
    shape = _draw_shape(random)
    is_calm = random.random() < 0.35
    for number in range(running):
        state = "ready" if is_calm else random.choices(list(STATES), [each[0] for each in STATES.values()])[0]
        _add_pod(random, scenario, f"{name}-{number}", state, shape)
    metrics = [_draw_metric(random, scenario, shape, index) for index in range(random.choice([1, 1, 1, 2, 2, 3]))]
    minimum = random.choice([1, 1, 1, 1, 1, 2, 3])
    scenario.hpa = m.hpa(fleet, *metrics, minimum=minimum, maximum=random.choice([6, 20, 60, 60, 60]))
    scenario.hpa["spec"]["behavior"] = UNLIMITED
    return scenario


def _level(random):
    """A share of the target: often at the edges of the tolerance, where float order matters."""
    return random.choice([0.9, 1.0, 1.1, 0.5, *(random.uniform(0, top) for top in (0.6, 1, 1, 1.2, 2.5))])


def _draw_shape(random):
    return {
        "cpu": random.choice([100, 150, 250, 1000]),
        "memory": random.choice([128, 300, 1024]),
        "percent": random.choice([50, 60, 70, 80, 120]),
        "levels": {"cpu": _level(random), "memory": _level(random)},
        "jitter": random.choice([0, 0, 0.3]),
        "sidecar": random.choice([None, None, None, "containers", "initContainers"]),
        "sidecar_requests": random.choice([{"cpu": "10m", "memory": "64Mi"}] * 4 + [{"memory": "64Mi"}]),
        "is_pod_level": random.random() < 0.1,
    }


def _add_pod(random, scenario, name, state, shape):
    _, phase, ready, started, changed = STATES[state]
    meta = scenario.fleet["metadata"]
    spec = {"nodeName": NODE, "terminationGracePeriodSeconds": 3600}
    spec["containers"] = [m.container(cpu=f"{shape['cpu']}m", memory=f"{shape['memory']}Mi")]
    spec["initContainers"] = [m.container("set-up")]
    if place := shape["sidecar"]:
        native = {"restartPolicy": "Always"} if place == "initContainers" else {}
        spec[place].append(m.container("proxy", **shape["sidecar_requests"]) | native)
    if shape["is_pod_level"]:
        spec["resources"] = {"requests": {"cpu": f"{shape['cpu'] * 2}m"}}
    conditions = [] if ready is None else [m.condition("Ready", ready, lastTransitionTime=stamp(changed))]
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": m.metadata(name, meta["namespace"], labels={"app": meta["name"], SCRIPTED: "true"}),
        "spec": spec,
        "status": {"phase": phase, "startTime": stamp(started), "conditions": conditions},
    }
    scenario.pods.append(pod)
    if state == "terminating":
        scenario.terminating.append(pod)
    if state == "unmeasured":
        return

    def share(resource):
        return shape["percent"] / 100 * shape["levels"][resource] * (1 + random.uniform(-1, 1) * shape["jitter"])

    nanocores, kibibytes = round(shape["cpu"] * share("cpu") * 1e6), round(shape["memory"] * share("memory") * 1024)
    scenario.usage[name, "app"] = {"cpu": f"{nanocores}n", "memory": f"{kibibytes}Ki"}
    if random.random() < 0.95:
        figures = {"cpu": f"{random.randrange(40_000_000)}n", "memory": "50Mi"}
        scenario.usage[name, "proxy"] = figures if random.random() < 0.95 else {"memory": "50Mi"}


def _draw_metric(random, scenario, shape, index):
    fleet, namespace = (scenario.fleet["metadata"][key] for key in ("name", "namespace"))
    name, target = f"{fleet}-metric-{index}", random.choice([1, 6, 50, 1000])
    kind = random.choice(["resource"] * 4 + ["container", "pods", "object", "external", "external"])
    if kind in ("resource", "container"):
        resource = random.choice(["cpu", "memory"])
        amount = f"{shape[resource] * shape['percent'] // 100}{'m' if resource == 'cpu' else 'Mi'}"
        aim = random.choices([shape["percent"], m.average(amount), m.average("200"), m.average("200m")], [12, 6, 1, 1])[
            0
        ]
        return m.resource(resource, aim, random.choice(["app"] * 4 + ["proxy"]) if kind == "container" else None)

    is_served, level = random.random() < 0.9, _level(random)
    if kind == "pods":
        for pod in (each["metadata"]["name"] for each in scenario.pods if is_served and random.random() < 0.92):
            jitter = 1 + random.uniform(-1, 1) * shape["jitter"]
            scenario.custom[namespace, pod, name] = f"{round(1000 * target * level * jitter)}m"
        return m.per_pod(name, str(target))
    is_average = random.random() < 0.6
    total = round(1000 * target * level * (max(1, len(scenario.pods)) if is_average else 1))
    total = -1000 if random.random() < 0.06 else total
    aim = (m.average if is_average else m.value)(str(target))
    if kind == "object":
        if is_served:
            scenario.custom[namespace, fleet, name] = f"{total}m"
        return m.of_service(fleet, name, aim)
    if is_served:
        series = random.choices([[total], [total // 3, total - total // 3], []], [6, 3, 1])[0]
        scenario.external[namespace, name] = [f"{each}m" for each in series]
    return m.external(name, aim)
