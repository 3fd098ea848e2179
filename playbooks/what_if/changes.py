"""A scenario's settings in words: as lines of old and new, and as the start of a sentence."""

from dataclasses import dataclass

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.model import Hpa, Metric
from playbooks.model.hpa import Behavior
from playbooks.model.quantity import MEBIBYTE, from_milli
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.names import Knob, Request
from playbooks.what_if.requests import holders, specimens
from playbooks.what_if.scenario import Scenario


@dataclass(frozen=True)
class Change:
    line: str
    phrase: str  # follows "With"


def changes_of(view: WorkloadView, hpa: Hpa, before: Pass, scenario: Scenario) -> list[Change]:
    changes = []
    for key in scenario.order:
        if isinstance(key, Knob):
            old, new = _present(view, hpa, before)[key], scenario.knobs[key]
            changes.append(_change(key, _knob(key, old), _knob(key, new)))
        elif isinstance(key, Request):
            changes.append(_request(view, key, scenario.requests[key]))
        else:
            changes.append(_metric(hpa.metrics[key], scenario.metrics[key]))
    return changes


def amount(resource: str, milli: int) -> str:
    if resource == "memory" and milli % (1024 * MEBIBYTE) == 0 and milli:
        return f"{milli // (1024 * MEBIBYTE)}Gi"
    if resource == "memory" and milli % MEBIBYTE and milli % 10**9 == 0:
        return f"{milli // 10**9}M"
    return f"{milli}m" if resource == "cpu" else from_milli(milli)


def target_of(metric: Metric) -> str:
    if metric.is_memory and metric.target_type != "Utilization":
        return amount("memory", metric.target)
    return wording.figure(metric, metric.target)


def _change(what: str, old: str, new: str, suffix: str = "") -> Change:
    article = "an" if what[0].lower() in "aeio" else "a"
    return Change(f"{what}{suffix}: {old} → {new}", f"{article} {what} of {new}{suffix}")


def _metric(old: Metric, new: Metric | None) -> Change:
    if new is None:
        return Change(f"{old.label} target: {target_of(old)} → off", f"{old.label} dropped")
    part = old.label.removeprefix(old.name).replace(" of ", " for ", 1)
    return _change(f"{old.name} target", target_of(old), target_of(new), part)


def _request(view: WorkloadView, key: Request, milli: int) -> Change:
    pods = specimens(view)
    found = [each.resources.requests.get(key.resource) for each in holders(pods, key)]
    old = " or ".join(dict.fromkeys(amount(key.resource, each.milli) if each else "none" for each in found))
    is_alone = all(len(pod.spec.lasting_containers) == 1 for pod in pods)
    suffix = f" for {key.container}" if key.container and not (pods and is_alone) else ""
    return _change(f"{key.resource} request", old or "not read", amount(key.resource, milli), suffix)


def _present(view: WorkloadView, hpa: Hpa, before: Pass) -> dict[Knob, float]:
    owner = view.scaled_object
    return {
        Knob.MINIMUM: owner.spec.min_replica_count if owner else before.minimum,
        Knob.MAXIMUM: before.maximum,
        Knob.WINDOW: before.scale_down.window,
        Knob.TOLERANCE: before.standing.tolerance_down,
        Knob.UP_WINDOW: (hpa.spec.behavior or Behavior()).scale_up.stabilization_window_seconds or 0,
        Knob.UP_TOLERANCE: before.standing.tolerance_up,
    }


def _knob(knob: Knob, value: float) -> str:
    if knob in (Knob.WINDOW, Knob.UP_WINDOW):
        return f"{value}s"
    return f"{value:g}" if isinstance(value, float) else str(value)
