"""Typed `key=value` words, checked against one HPA."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from playbooks.controllers.hpa.decision import Pass
from playbooks.model import Metric
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if import values
from playbooks.what_if.names import Key, Knob, Names, Request
from playbooks.what_if.outcome import Unanswerable
from playbooks.what_if.requests import placed

_READERS = {
    Knob.MINIMUM: values.count,
    Knob.MAXIMUM: values.count,
    Knob.WINDOW: values.seconds,
    Knob.UP_WINDOW: values.seconds,
    Knob.TOLERANCE: values.tolerance,
    Knob.UP_TOLERANCE: values.tolerance,
}


@dataclass(frozen=True)
class Scenario:
    order: list[Key] = field(default_factory=list)  # as typed
    metrics: dict[int, Metric | None] = field(default_factory=dict)  # by place in the spec; None is dropped
    requests: dict[Request, int] = field(default_factory=dict)
    knobs: dict[Knob, float] = field(default_factory=dict)


def read_scenario(view: WorkloadView, before: Pass, metrics: list[Metric], words: Sequence[str]) -> Scenario:
    names, scenario = Names(view, metrics), Scenario()
    for word in re.split(r",?\s+|,(?=[^=,\s]+=)", re.sub(r"\s*=\s*", "=", " ".join(words)).strip(" ,")):
        name, _, text = word.partition("=")
        if not name or not text:
            problem = f"{word[:80]!r} is not setting=value." if word else "Say what to change, as setting=value."
            raise Unanswerable(f"{problem} {names.listed}")
        key = names.key(name)
        key = placed(view, key) if isinstance(key, Request) else key
        if key in scenario.order:
            raise Unanswerable(f"{word[:80]} repeats a setting. Give each one once.")
        scenario.order.append(key)
        try:
            if isinstance(key, Knob):
                scenario.knobs[key] = _READERS[key](text)
            elif isinstance(key, Request):
                scenario.requests[key] = values.request(text, key.resource)
            else:
                scenario.metrics[key] = values.retargeted(text, metrics[key])
        except ValueError as error:
            raise Unanswerable(f"{word[:80]}: {error}.") from None
    kept = [new for at, old in enumerate(metrics) if (new := scenario.metrics.get(at, old))]
    if scenario.metrics and not kept:
        raise Unanswerable("That drops every metric, and an HPA needs one.")
    _check_bounds(view, before, scenario, kept)
    return scenario


def _check_bounds(view: WorkloadView, before: Pass, scenario: Scenario, kept: list[Metric]) -> None:
    minimum = scenario.knobs.get(Knob.MINIMUM, before.minimum)
    maximum = scenario.knobs.get(Knob.MAXIMUM, before.maximum)
    if maximum < 1:
        raise Unanswerable("The maximum must be at least 1.")
    if minimum > maximum:
        raise Unanswerable(f"The minimum ({minimum}) would be above the maximum ({maximum}). Set both min and max.")
    if minimum == 0 and all(metric.is_per_pod for metric in kept):
        raise Unanswerable("A minimum of 0 needs an external or object metric: without pods, nothing would wake it.")
    if minimum == 0 and before.minimum and not view.is_keda_owned:
        raise Unanswerable("A minimum of 0 needs KEDA or the HPAScaleToZero feature gate, which no API shows.")
