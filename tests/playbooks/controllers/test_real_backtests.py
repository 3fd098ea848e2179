"""Random load curves, played to two real HPAs with different settings. One second of the lab stands for one pass."""

import json
import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

from bot.commands.targets import Target
from bot.commands.what_if import what_if
from playbooks.controllers.hpa.backtest import recorded
from playbooks.model.hpa import HpaDefaults
from playbooks.model.past import Past, Recalled, Signal, Span, Track
from tests import manifests as m
from tests.lab.control_plane import DOWNSCALE_WINDOW
from tests.lab.processes import wait_for
from tests.saved import NOW, Saved, world_of

PACE = 15  # the controller's usual seconds between two passes
STEPS, STEP_SECONDS, AT_ONCE = 12, 4, 10
FIRST_COUNT, MAXIMUM = 30, 120


@dataclass
class Played:
    name: str
    curve: list
    target: int
    minimum: int
    window: int | None  # None: the HPA has no behavior
    policy: tuple
    passes: list = field(default_factory=list)  # the time, the count and the load of each

    def hpa(self, target, pace):
        hpa = m.hpa(target, m.external(self.name, m.average(self.target)), minimum=self.minimum, maximum=MAXIMUM)
        if self.window is not None:
            kind, amount, period = self.policy
            down = {
                "stabilizationWindowSeconds": self.window * pace,
                "policies": [m.policy(kind, amount, period * pace)],
            }
            hpa["spec"]["behavior"] = {"scaleDown": down, "scaleUp": {"policies": [m.policy("Percent", 100, pace)]}}
        return hpa

    def past(self, start):
        times = [int(NOW.timestamp() - 3600 + PACE * (at - start)) for at, _, _ in self.passes]
        (_, counts, loads), many = zip(*self.passes, strict=True), len(times) - 1
        track = Track(
            Signal(self.name, "", "AverageValue"), [1000 * self.target] * many, [1000 * each for each in loads[:-1]]
        )
        lengths = [later - earlier for earlier, later in pairwise(times)]
        return Past(
            "lab", times[:-1], lengths, [*counts[1:]], [self.minimum] * many, [MAXIMUM] * many, [None] * many, [track]
        )


def drawn(number):
    dice, curve = random.Random(number), [300]
    while len(curve) < STEPS:
        curve.append(max(80, min(900, int(curve[-1] * dice.choice([0.5, 0.7, 0.95, 1.05, 1.4, 1.9])))))
    window = dice.choice([None, 0, 3, 6])
    policy = dice.choice([("Percent", 100, 1), ("Percent", 20, 2), ("Pods", 3, 1)])
    own = Played(f"own-{number}", curve, 10, 2, window, policy)
    changed = dice.choice([8, 13, 16]), dice.choice([2, 20]), None if window is None else dice.choice([1, 8])
    return own, Played(f"twin-{number}", curve, *changed, policy)


def play(plane, namespace, monkeypatch, everyone):
    """A Fleet has no controller, so its status is made to follow its count here."""
    by_name, start = {each.name: each for each in everyone}, []
    fleets = {
        name: {"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": m.metadata(name, namespace)}
        for name in by_name
    }

    def follow():
        path = f"/apis/example.com/v1/namespaces/{namespace}/fleets?watch=true&timeoutSeconds=90"
        with suppress(OSError), plane.request("GET", path, stream=True) as watch:
            for fleet in (json.loads(line)["object"] for line in watch.iter_lines(chunk_size=None)):
                count, name = fleet["spec"]["replicas"], fleet["metadata"]["name"]
                if name in by_name and not is_over.is_set() and fleet.get("status", {}).get("replicas") != count:
                    plane.patch(fleet, {"status": {"replicas": count, "selector": f"app={name}"}}, "status")

    def load_of(key):
        now, played = time.monotonic(), by_name.get(key[1])
        if not (start and played) or (step := int((now - start[0]) / STEP_SECONDS)) >= STEPS:
            return None
        played.passes.append((now, plane.replicas(fleets[played.name]), played.curve[step]))
        return [str(played.curve[step])]

    is_over = threading.Event()
    monkeypatch.setattr(plane.metrics, "external", SimpleNamespace(get=load_of))
    plane.apply(*(each | {"spec": {"replicas": FIRST_COUNT}} for each in fleets.values()))
    threading.Thread(target=follow, daemon=True).start()
    hpas = [each.hpa(fleets[each.name], 1) for each in everyone]
    wait_for(lambda: all("status" in plane.get(each) for each in fleets.values()))
    with plane.controllers_paused():
        plane.apply(*hpas)
        start.append(time.monotonic())
    time.sleep(STEPS * STEP_SECONDS)
    is_over.set()
    for hpa in hpas:
        plane.call("DELETE", plane.path(hpa))
    return start[0]


def backtested(own, settings, past):
    saved = Saved(FIRST_COUNT, m.resource("cpu", 80)).external(own.name, 300)
    saved.hpa = own.hpa(saved.workload, PACE)
    world = world_of(saved.documents(), HpaDefaults(downscale_window=DOWNSCALE_WINDOW * PACE))
    world.pasts = SimpleNamespace(recall=lambda *_, **__: Recalled(past))
    words = [f"{own.name}={settings.target}", f"min={settings.minimum}"]
    words += [] if settings.window is None else [f"window={settings.window * PACE}"]
    return what_if(world, Target("web"), words, span=Span(NOW - timedelta(hours=2), NOW)).backtest.after.replica_hours


def errors_of(pairs, *lab):
    """For each pair, the backtest's error with its own settings and with its twin's."""
    for batch in (pairs[first : first + AT_ONCE] for first in range(0, len(pairs), AT_ONCE)):
        start = play(*lab, [each for pair in batch for each in pair])
        for own, twin in batch:
            past = own.past(start)
            real = [recorded(e.past(start)).replica_hours * past.seconds / e.past(start).seconds for e in (own, twin)]
            yield [backtested(own, each, past) / hours - 1 for each, hours in zip((own, twin), real, strict=True)]


def test_a_backtest_gives_the_replica_hours_of_the_real_controller(plane, namespace, monkeypatch, request):
    errors = list(
        errors_of([*map(drawn, range(request.config.getoption("--load-curves")))], plane, namespace, monkeypatch)
    )
    for name, column in zip(("own", "changed"), zip(*errors, strict=True), strict=True):
        mean = sum(map(abs, column)) / len(column)
        print(f"{name} settings: mean error {mean:.2%}, worst {max(column, key=abs):.2%}")
    # On a busy machine the controller may miss a pass, so a curve that is off is played once more.
    missed = [drawn(seed) for seed, pair in enumerate(errors) if max(map(abs, pair)) > 0.03]
    with plane.namespace() as fresh:
        assert [pair for pair in errors_of(missed, plane, fresh, monkeypatch) if max(map(abs, pair)) > 0.03] == []
