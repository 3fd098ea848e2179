"""The left-hand side of a setting: what this HPA has to change, and what people call it."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum

from playbooks.model import Metric
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.outcome import Unanswerable


class Knob(StrEnum):
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    WINDOW = "scale-down window"
    TOLERANCE = "scale-down tolerance"
    UP_WINDOW = "scale-up window"
    UP_TOLERANCE = "scale-up tolerance"


@dataclass(frozen=True)
class Request:
    resource: str
    container: str  # empty: none was named, or the pod's own request is meant


Key = Knob | Request | int  # an int is a metric's place in the spec

_WINDOWS = ("window", "stabilizationwindow", "stabilizationwindowseconds")
_KNOBS = {
    **dict.fromkeys(("min", "minimum", "minreplicas", "minreplicacount"), Knob.MINIMUM),
    **dict.fromkeys(("max", "maximum", "maxreplicas", "maxreplicacount"), Knob.MAXIMUM),
    **{way + name: Knob.WINDOW for way in ("", "down", "scaledown") for name in _WINDOWS},
    **{way + name: Knob.UP_WINDOW for way in ("up", "scaleup") for name in _WINDOWS},
    **{f"{way}tolerance": Knob.TOLERANCE for way in ("", "down", "scaledown")},
    **{f"{way}tolerance": Knob.UP_TOLERANCE for way in ("up", "scaleup")},
}
_REQUEST = re.compile(
    r"(?:(?P<container>[a-z0-9-]+)[./:])??(?:resources\.)?"
    r"(?:requests?[._-](?P<after>cpu|mem|memory)|(?P<before>cpu|mem|memory)[._-]?requests?)"
)
_GENERAL = ("min", "max", "requests.cpu", "requests.memory", "window", "tolerance")


class Names:
    def __init__(self, view: WorkloadView, metrics: list[Metric]) -> None:
        self._situation, self._metrics = view, metrics
        plain = [f"{each.container}.{each.name}" if each.container else each.name for each in metrics]
        totals = Counter(name.lower() for name in plain)
        self.of_metrics = [
            f"{name}#{[each.lower() for each in plain[: at + 1]].count(name.lower())}"
            if totals[name.lower()] > 1 or _knob(name.lower())
            else name
            for at, name in enumerate(plain)
        ]

    @property
    def listed(self) -> str:
        return f"{self._situation.target.path} takes {', '.join([*self.of_metrics, *_GENERAL])}."

    def key(self, typed: str) -> Key:
        name = typed.lower()
        if knob := _knob(name):
            return knob
        exact = [at for at, each in enumerate(self.of_metrics) if each.lower() == name]
        if exact:
            return exact[0]
        if found := _REQUEST.fullmatch(name):
            return Request(
                "cpu" if (found["after"] or found["before"]) == "cpu" else "memory", found["container"] or ""
            )
        bare = re.sub(r"^target[._-]|[._-]target$", "", name)
        places = [at for at, metric in enumerate(self._metrics) if bare in self._aliases(metric)]
        if len(places) == 1:
            return places[0]
        if places:
            raise Unanswerable(f"{typed} could mean {' or '.join(map(self._told_apart, places))}. Pick one.")
        if bare in ("cpu", "memory"):
            raise Unanswerable(f"This HPA has no {bare} metric. {self.listed}")
        known = {each.lower(): each for each in (*self.of_metrics, *_GENERAL, "minReplicas", "maxReplicas")}
        near = get_close_matches(name, known, 1) or [each for each in known if len(name) > 2 and name in each]
        hint = f" Did you mean {known[near[0]]}?" if near else ""
        raise Unanswerable(f"{typed[:80]!r} is not a setting.{hint} {self.listed}")

    def _aliases(self, metric: Metric) -> set[str]:
        names = {metric.name.lower(), *(["mem"] if metric.is_memory else [])}
        if part := (metric.container or (metric.described.name if metric.described else "")).lower():
            names |= {mark.join(pair) for name in names for mark in "./:" for pair in ((part, name), (name, part))}
        owner = self._situation.scaled_object
        if owner and (trigger := owner.trigger_of(metric)):
            names |= {trigger.type.lower(), re.sub(r"^s\d+-", "", metric.name.lower())}
        return names

    def _told_apart(self, at: int) -> str:
        metric, name = self._metrics[at], self.of_metrics[at]
        detail = metric.label if metric.described else str(metric.selector) or metric.target_type
        return f"{name} ({detail})" if "#" in name else name


def _knob(name: str) -> Knob | None:
    return _KNOBS.get(re.sub(r"[._-]", "", name).removeprefix("behavior"))
