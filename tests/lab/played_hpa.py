"""A small HPA controller on a noisy load, and what kube-state-metrics shows of it. It shares no code with the replay.

A setting, target or load may be a function of the hours since the start.
"""

import math
import random
import struct
from dataclasses import dataclass
from typing import Any

from tests.saved import NOW

PASS_SECONDS = 15
STALE = struct.unpack("<d", struct.pack("<Q", 0x7FF0000000000002))[0]  # Prometheus's mark for a series that has gone


@dataclass
class Load:
    amount: Any  # of all pods together, except for memory; None while the metric fails
    name: str = "cpu"
    kind: str = "utilization"
    target: Any = 80


def memory(each):
    return Load(each, "memory")


def queue(length, target=10, kind="average"):
    return Load(length, "q", kind, target)


def daily(hour):
    return 200 + 900 * max(0, math.sin(math.pi * (hour % 24) / 14))


@dataclass
class PlayedHpa:
    hours: int
    count: int
    loads: list
    minimum: Any = 2
    maximum: Any = 20
    window: int = 300
    noise: float = 0.02
    scrape: int = 30
    pace: int = 0  # the seconds for each pod that goes
    is_unscraped: Any = False
    is_stuck: Any = False
    is_idle: Any = False
    labels: Any = ()

    def __post_init__(self):
        dice, self.samples, self.counts, self._asked, self._fell_at = random.Random(1), [], [], [], 0
        start = int(NOW.timestamp()) - self.hours * 3600
        for time in range(start, start + self.hours * 3600, PASS_SECONDS):
            self._hour = (time - start) / 3600
            if time % 60 == 0:
                wobbles = [dice.gauss(1, self.noise / (10 if each.name == "memory" else 1)) for each in self.loads]
            self.count = 0 if self._now(self.is_idle) else self.count or self._now(self.minimum)
            self.counts.append(self.count)
            figures = [*map(self._figure, self.loads, wobbles)]
            if time % self.scrape == 0 and not self._now(self.is_unscraped):
                self._show(time, figures)
            self._decide(time, figures)

    @property
    def replica_hours(self):
        return sum(self.counts) * PASS_SECONDS / 3600

    def _now(self, value):
        return value(self._hour) if callable(value) else value

    def _figure(self, load, wobble):
        if (amount := self._now(load.amount)) is None or not self.count:
            return None
        figure = amount * wobble / (1 if load.name == "memory" else self.count)
        return int(figure) if load.kind == "utilization" else math.ceil(figure * 1000) / 1000

    def _show(self, time, figures):
        def add(name, value, **labels):
            own = {"namespace": "shop", "horizontalpodautoscaler": "web", **dict(self.labels), **labels}
            self.samples.append(({"__name__": f"kube_horizontalpodautoscaler_{name}", **own}, time, value))

        add("status_current_replicas", self.count)
        add("spec_min_replicas", self._now(self.minimum))
        add("spec_max_replicas", self._now(self.maximum))
        add("status_condition", set(figures) == {None}, condition="ScalingActive", status="false")
        for load, figure in zip(self.loads, figures, strict=True):
            named = {"metric_name": load.name, "metric_target_type": load.kind}
            add("spec_target_metric", self._now(load.target), **named)
            add("status_target_metric", STALE if figure is None else figure, **named)

    def _decide(self, time, figures):
        count, pairs = self.count, zip(self.loads, figures, strict=True)
        ratios = [figure / self._now(load.target) for load, figure in pairs if figure is not None]
        asks = [count if abs(ratio - 1) <= 0.1000001 else math.ceil(ratio * count - 1e-9) for ratio in ratios]
        if not asks or (None in figures and max(asks) < count) or self._now(self.is_stuck):
            return
        self._asked = [*(each for each in self._asked if each[0] > time - self.window), (time, max(asks))]
        highest = min(max(asked for _, asked in self._asked), max(2 * count, 4))
        self.count = max(self._now(self.minimum), min(self._now(self.maximum), highest))
        if self.pace and self.count < count:
            self.count = count - (time - self._fell_at >= self.pace)
            self._fell_at = time if self.count < count else self._fell_at
