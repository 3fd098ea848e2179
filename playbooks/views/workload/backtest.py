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
    after: Score
    seconds: int  # that have data
    assumptions: tuple[str, ...]

    @property
    def starves(self) -> bool:
        return self.after.minutes_starved >= self.before.minutes_starved + STARVED_MINUTES

    def told(self, when: str) -> str:
        saved = self.before.replica_hours - self.after.replica_hours
        hours = f"{wording.number(abs(saved))} {'fewer' if saved > 0 else 'more'}" if abs(saved) >= 0.5 else "as many"
        peak = f"the peak would have been {self.after.peak_percent_of_target:.0f}% of target"
        if not self.starves:
            return f"{when}: {hours} replica-hours, and {peak}."
        longer = wording.span(60 * (self.after.minutes_starved - self.before.minutes_starved))
        return f"{when} this would have starved it: {longer} more far over target, and {peak} ({hours} replica-hours)."


def try_on(view: WorkloadView, trial: Trial, past: Past) -> Backtest | str:
    """Or why that can't be done."""
    aims = []
    for gauge in trial.after.gauges:
        if isinstance(aim := _aim(view, trial, gauge, past), str):
            return aim
        aims.append(aim)
    if not aims:
        return "none of its metrics was read"
    tuning = _tuning(view, trial, aims)
    return Backtest(backtest.recorded(past), backtest.replayed(past, tuning), past.seconds, tuple(_assumptions(tuning)))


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
    return Aim(
        Track(Signal.of(metric), track.targets, track.loads),
        metric.target,
        new / old if old and new else 1,
        1000 * activation,
    )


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
        has_behavior=bool(behavior or trial.scale_up) or is_changed,
    )
    if owner is None or owner.idle_count != 0 or trial.stops_idling:
        return tuning
    return replace(tuning, cooldown=owner.spec.cooldown_period if trial.cooldown is None else trial.cooldown)


def _assumptions(tuning: Tuning) -> Iterator[str]:
    yield "the load would have been the same"
    yield "new pods are ready at once"
    for aim in tuning.aims:
        if aim.track.signal.is_memory:
            yield "each pod would have used the memory that it did"
        elif not aim.track.signal.spreads:
            yield f"{aim.track.signal.name} doesn't depend on the count"
    if all(not aim.track.signal.is_memory for aim in tuning.aims):
        yield "the remaining pods have enough memory"
