"""The replay, judged by the real HPA controller."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from bot.commands.as_json import report_json
from bot.commands.questions import why
from bot.commands.targets import Target
from tests.playbooks.controllers.random_hpas import draw

BATCH = 20  # a namespace's HPAs; each answer reads the scale of all the others


def test_forecast_equals_the_real_decision_for_random_hpas(plane, cluster, pytestconfig):
    count, seed = pytestconfig.getoption("--random-hpas"), pytestconfig.getoption("--hpa-seed")
    wrong, moves = [], Counter()
    for first in range(0, count, BATCH):
        with plane.namespace() as namespace:
            numbers = range(first, min(count, first + BATCH))
            scenarios = {f"h{n}": draw(random.Random(f"{seed}/{n}"), f"h{n}", namespace) for n in numbers}
            _stage(plane, namespace, scenarios.values())
            hpas = f"/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers"
            with plane.controllers_paused():
                plane.apply(*(scenario.hpa for scenario in scenarios.values()))
                since = plane.call("GET", hpas)["metadata"]["resourceVersion"]
                asked = {name: Target(name, "HorizontalPodAutoscaler", namespace) for name in scenarios}
                reports = {name: json.loads(report_json(why(cluster.world(), asked[name]))) for name in scenarios}
            for name, status in _first_passes(plane, hpas, since, len(scenarios)).items():
                current, report = scenarios[name].fleet["spec"]["replicas"], reports[name]
                rescaled = any(each["reason"] == "SucceededRescale" for each in status["conditions"])
                decided = status["desiredReplicas"] if rescaled else current
                moves["down" if decided < current else "up" if decided > current else "same"] += 1
                if report["forecast"]["replicas"] != decided or not report["findings"]:
                    wrong.append({"name": name, "decided": decided, "status": status, "report": report})
    print(f"{count - len(wrong)} of {count} equal; the controller went {dict(moves)}")
    assert moves.total() == count
    assert not wrong, json.dumps(wrong, indent=1)
    assert min(moves[way] for way in ("down", "up", "same")) >= count // 10, "the draw is too one-sided to prove much"


def _stage(plane, namespace, scenarios):
    usage = {key: figures for scenario in scenarios for key, figures in scenario.usage.items()}
    plane.metrics.usage[namespace] = lambda pod, container: usage.get((pod, container))

    def create(scenario):
        plane.metrics.custom |= scenario.custom
        plane.metrics.external |= scenario.external
        plane.apply(scenario.fleet, *scenario.pods)
        for pod in scenario.terminating:
            plane.call("DELETE", plane.path(pod))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, scenarios))
    time.sleep(1)  # the controller reads pods from a cache, and nothing shows when that has caught up


def _first_passes(plane, hpas, since, count):
    """Each HPA's first status. Later passes start from the count that this one wrote."""
    statuses = {}
    with plane.request("GET", f"{hpas}?watch=true&timeoutSeconds=90&resourceVersion={since}", stream=True) as watch:
        for line in watch.iter_lines(chunk_size=None):
            hpa = json.loads(line)["object"]
            if hpa["status"].get("conditions"):
                statuses.setdefault(hpa["metadata"]["name"], hpa["status"])
            if len(statuses) == count:
                return statuses
    raise AssertionError(f"the controller looked at only {len(statuses)} of {count} HPAs")
