"""Where the count goes under a scenario, and why it stops there."""

from dataclasses import dataclass

from msgspec.structs import replace

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.descent import Drop, descend
from playbooks.model import ScaledObject
from playbooks.model.hpa import Behavior, ScalingRules
from playbooks.model.keda import FORCE_ACTIVATION
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.ascent import ascend, grown
from playbooks.what_if.names import Knob
from playbooks.what_if.scenario import Scenario

_BEHAVIOR = {Knob.WINDOW, Knob.TOLERANCE, Knob.UP_WINDOW, Knob.UP_TOLERANCE}


@dataclass(frozen=True)
class Course:
    replicas: int | None
    reason: str
    steps: tuple[Drop, ...] = ()
    is_kedas: bool = False  # KEDA decides, whatever the HPA's arithmetic says


def course_of(view: WorkloadView, start: Pass, scenario: Scenario) -> Course:
    if view.scaled_object and (by_keda := _under_keda(view, view.scaled_object, start, scenario)):
        return by_keda
    if start.is_switched_off and view.is_keda_owned:
        if scenario.knobs.get(Knob.MINIMUM):
            return Course(None, "only KEDA leaves zero, and its ScaledObject wasn't read")
        return Course(0, "the HPA does nothing until KEDA wakes it")
    rules = scale_up_rules(view, scenario)
    steps = tuple(descend(start) or ascend(start, rules))
    count = steps[-1].replicas if steps else start.current
    end = start.at(count) if count < start.current else grown(start, count)
    if end.replicas is None and end.minimum < end.maximum:
        unknown = wording.names([gauge.metric.label for gauge in end.gauges if gauge.reading is None])
        return Course(None, f"{unknown or 'its metrics'} can't be worked out from what was read", steps)
    return Course(count, _reason(start, end, rules), steps)


def scale_up_rules(view: WorkloadView, scenario: Scenario) -> ScalingRules | None:
    behavior = view.hpa.spec.behavior if view.hpa else None
    if behavior is None and not _BEHAVIOR.intersection(scenario.knobs):
        return None
    rules, window = (behavior or Behavior()).scale_up, scenario.knobs.get(Knob.UP_WINDOW)
    return rules if window is None else replace(rules, stabilization_window_seconds=int(window))


def _under_keda(view: WorkloadView, owner: ScaledObject, start: Pass, scenario: Scenario) -> Course | None:
    if owner.is_frozen:
        return Course(start.current, f"ScaledObject {owner.name} is paused", is_kedas=True)
    spec, active = owner.spec, owner.status.condition("Active")
    minimum = int(scenario.knobs.get(Knob.MINIMUM, spec.min_replica_count))
    may_idle = spec.idle_replica_count == 0 or (spec.idle_replica_count is None and not minimum)
    is_awake = active.is_true or owner.is_marked(FORCE_ACTIVATION)
    if start.current == 0:
        if may_idle and not is_awake:
            return Course(0, "no trigger is active, so KEDA keeps it idle", is_kedas=True)
        if is_awake:
            return Course(None, "KEDA is waking it, and the HPA has no figures until then", is_kedas=True)
        return Course(minimum, "KEDA starts the minimum", (Drop(spec.polling_interval, minimum),), is_kedas=True)
    is_stopped = owner.pauses or owner.has_trigger_error or owner.is_falling_back or is_awake
    if not may_idle or is_stopped or not active.is_false or owner.status.condition("Ready").is_false:
        return None
    last_active = owner.status.last_active_time
    period = spec.cooldown_period if last_active else spec.initial_cooldown_period
    since = last_active or owner.metadata.creation_timestamp or view.world.now
    left = max(0, period - (view.world.now - since).total_seconds()) + spec.polling_interval
    return Course(0, "no trigger is active, so KEDA goes idle after its cooldown", (Drop(left, 0),), is_kedas=True)


def _reason(start: Pass, end: Pass, rules: ScalingRules | None) -> str:
    count, asked = end.current, end.asked
    if end.is_switched_off:
        return "an HPA does nothing while its target is at zero"
    if start.is_out_of_bounds and count == start.within_bounds(start.current):
        is_short = count < start.current and asked is not None and asked > count
        bound = f"that is the {'minimum' if count > start.current else 'maximum'}"
        return f"{bound}, although {_asking(end)} for {asked}" if is_short else bound
    if end.is_contested:
        return "another HPA selects the same pods, so neither acts"
    if end.is_vetoed and (asked is None or count > end.minimum):
        failing = [gauge.metric.label for gauge in end.failing]
        blocked = "all scaling" if asked is None else "any scale-down"
        return f"{wording.names(failing)} {'is' if len(failing) == 1 else 'are'} failing, which blocks {blocked}"
    if asked is None or end.minimum == end.maximum:
        return "that is both the minimum and the maximum"
    return _reason_of_metrics(start, end, asked, rules)


def _reason_of_metrics(start: Pass, end: Pass, asked: int, rules: ScalingRules | None) -> str:
    count = end.current
    if asked > count == end.maximum:
        is_runaway = count > start.current and (start.asked or 0) < count
        return f"that is the maximum, and {_asking(end)} for {'more at every step' if is_runaway else asked}"
    if asked > count:
        is_disabled = rules is not None and rules.select_policy == "Disabled"
        return f"{_asking(end)} for {asked}{', but scale-up is disabled' if is_disabled else ''}"
    if asked < count and count == end.minimum:
        return "that is the minimum"
    if asked < count and end.scale_down.is_disabled and count <= start.current:
        return "scale-down is disabled"
    if start.current < count < (start.asked or 0):
        return f"{_asking(start)} for {start.asked}, but is within tolerance at {count}"
    if count > start.current:
        return f"{_asking(start)} for {start.asked}{'' if start.asked == count else ' at first'}"
    if count == start.current:
        return f"{_asking(end, 'still ')} for {asked}"
    return f"{_asking(end, '' if start.asked == count else 'then ')} for {asked}"


def _asking(at: Pass, adverb: str = "") -> str:
    labels = [each.metric.label for each in at.proposals if max(0, each.replicas) == at.asked]
    return f"{wording.names(labels)} {adverb}{'asks' if len(labels) == 1 else 'ask'}"
