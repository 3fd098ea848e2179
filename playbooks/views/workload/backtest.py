"""An HPA's changed settings, tried on its recorded load."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from playbooks import wording
from playbooks.controllers.hpa import backtest
from playbooks.controllers.hpa.backtest import DEFAULT_DOWN, DEFAULT_UP, Aim, Direction, Score, Tuning
from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.readings import PodLoad
from playbooks.model.hpa import Behavior, ScalingRules
from playbooks.model.past import Past, Signal, Track
from playbooks.views.workload.view import WorkloadView

STARVED_MINUTES = 10  # more than before
LARGEST_MISS = 0.1


@dataclass(frozen=True)
class Trial:
    """The settings to try. What a pass doesn't hold is as it is today, unless it is given here."""

    after: Pass
    scale_up: ScalingRules | None = None
    cooldown: int | None = None
    activations: Mapping[str, float] = field(default_factory=dict)  # by the metric's key
    stops_idling: bool = False


@dataclass(frozen=True)
class Backtest:
    before: Score  # as recorded
    unchanged: Score  # today's settings, replayed. They may not be those of the time.
    after: Score
    seconds: int  # that have data
    assumptions: tuple[str, ...]

    @property
    def starves(self) -> bool:
        return self.after.minutes_starved >= self.unchanged.minutes_starved + STARVED_MINUTES

    @property
    def caveat(self) -> str:
        recorded, replayed = self.before.replica_hours, self.unchanged.replica_hours
        if abs(replayed - recorded) <= LARGEST_MISS * recorded:
            return ""
        return f"Today's settings replay to {replayed:,.0f} replica-hours, where {recorded:,.0f} were recorded."

    def told(self, when: str) -> str:
        saved = self.unchanged.replica_hours - self.after.replica_hours
        if self.caveat and saved > 0:  # no more can be saved than was really used
            saved = min(saved, max(0, self.before.replica_hours - self.after.replica_hours))
        hours = f"{wording.number(abs(saved))} {'fewer' if saved > 0 else 'more'}" if abs(saved) >= 0.5 else "as many"
        peak = f"the peak would have been {self.after.peak_percent_of_target:.0f}% of target"
        if not self.starves:
            return f"{when}: {hours} replica-hours, and {peak}."
        longer = wording.span(60 * (self.after.minutes_starved - self.unchanged.minutes_starved))
        return f"{when} this would have starved it: {longer} more far over target, and {peak} ({hours} replica-hours)."


def try_on(view: WorkloadView, trial: Trial, past: Past) -> Backtest | str:
    """Or why that can't be done."""
    tuning, today = (_tuning_for(view, each, past) for each in (trial, Trial(view.next_pass or trial.after)))
    if isinstance(tuning, str):
        return tuning
    today = tuning if isinstance(today, str) else today
    tried = {each.track.signal.name for each in tuning.aims}
    tuning = replace(tuning, unheeded=[each for each in today.aims if each.track.signal.name not in tried])
    scores = backtest.recorded(past), backtest.replayed(past, today), backtest.replayed(past, tuning)
    return Backtest(*scores, past.seconds, tuple(_assumptions(tuning, trial)))


def _tuning_for(view: WorkloadView, trial: Trial, past: Past) -> Tuning | str:
    aims = [_aim(view, trial, gauge, past) for gauge in trial.after.gauges]
    if refusal := next(
        (each for each in aims if isinstance(each, str)), "" if aims else "none of its metrics was read"
    ):
        return refusal
    return _tuning(view, trial, [each for each in aims if isinstance(each, Aim)])


def when_of(seconds: int) -> str:
    return "Last week" if seconds >= 6.5 * 86400 else f"Over the {wording.span(seconds)} on record"


def _aim(view: WorkloadView, trial: Trial, gauge: Gauge, past: Past) -> Aim | str:
    metric, gauges = gauge.metric, view.next_pass.gauges if view.next_pass else ()
    namesakes = (each for each in gauges if each.metric.name == metric.name)
    today = min(namesakes, key=lambda each: each.metric.container != metric.container, default=gauge)
    track = next((each for each in past.tracks if each.signal == Signal.of(today.metric) and any(each.targets)), None)
    if track is None or all(load is None for load in track.loads):
        return f"the past has no figures for {today.metric.label}"
    old, new = _figure(today), _figure(gauge)
    if not (old and new) and metric.is_per_pod and Signal.of(metric) != track.signal:
        return f"the recorded {today.metric.label} can't be converted without its present figures"
    trigger = view.scaled_object.trigger_of(metric) if view.scaled_object else None
    activation = trial.activations.get(metric.key, trigger.activation if trigger else 0)
    signal, loads = Signal.of(metric), track.loads
    if signal.target_type == "Value":  # the controller's own arithmetic takes it to fall as the count rises
        signal = Signal(signal.name, signal.container, "AverageValue")
        loads = [None if load is None else load * (size or 1) for load, size in zip(loads, past.sizes, strict=True)]
    return Aim(Track(signal, track.targets, loads), metric.target, new / old if old and new else 1, 1000 * activation)


def _figure(gauge: Gauge) -> float | None:
    """A pod's, unrounded. Two of them give what a new request, unit or container does to the recorded ones."""
    load = gauge.reading
    if not isinstance(load, PodLoad) or not load.counted:
        return None
    return 100 * load.usage / load.requested if gauge.metric.target_type == "Utilization" else load.usage / load.counted


def _tuning(view: WorkloadView, trial: Trial, aims: Sequence[Aim]) -> Tuning:
    after, behavior, owner = trial.after, view.hpa.spec.behavior if view.hpa else None, view.scaled_object
    down, up = after.scale_down, trial.scale_up or (behavior or Behavior()).scale_up
    is_changed = view.next_pass is not None and (down, after.standing) != (
        view.next_pass.scale_down,
        view.next_pass.standing,
    )
    tuning = Tuning(
        max(1, after.minimum),
        after.maximum,
        aims,
        Direction(down.window, down.policies or DEFAULT_DOWN, down.select, after.standing.tolerance_down),
        Direction(
            up.stabilization_window_seconds or 0,
            up.policies or DEFAULT_UP,
            up.select_policy,
            after.standing.tolerance_up,
        ),
        stops_idling=trial.stops_idling,
        has_behavior=bool(behavior or trial.scale_up) or is_changed,
    )
    if owner is None or owner.idle_count != 0 or trial.stops_idling:
        return tuning
    return replace(tuning, cooldown=owner.spec.cooldown_period if trial.cooldown is None else trial.cooldown)


def _assumptions(tuning: Tuning, trial: Trial) -> Iterator[str]:
    yield "the load would have been the same"
    yield "new pods are ready at once"
    for aim in tuning.aims:
        if aim.track.signal.is_memory:
            yield "each pod would have used the memory that it did"
    values = (each.metric for each in trial.after.gauges if each.metric.target_type == "Value")
    yield from (f"{each.name} halves when the count doubles" for each in values)
    if all(not aim.track.signal.is_memory for aim in tuning.aims):
        yield "the remaining pods have enough memory"
