"""The answer to "why didn't it shrink last night?"."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from playbooks import wording
from playbooks.controllers.hpa.backtest import rescales_in
from playbooks.controllers.hpa.decision import ScaleDownBehavior, tolerances_of
from playbooks.controllers.hpa.needs import needs
from playbooks.history.causes import Today, causes_of
from playbooks.history.happenings import Happening, happenings_of
from playbooks.history.patterns import BRIEF_SECONDS, NEAR_MISSES, with_patterns
from playbooks.history.periods import Period, episodes, periods_of
from playbooks.model import kinds, or_empty
from playbooks.model.hpa import Behavior, Hpa
from playbooks.model.kinds import Ref
from playbooks.model.lazy import cached_property
from playbooks.model.past import Past, Span
from playbooks.model.place import Place
from playbooks.model.report import Verdict
from playbooks.model.unread import Unread
from playbooks.model.world import World

LASTING_SECONDS = 3600
_BECAUSE = {
    "hpa.memory-floor": "memory held it",
    "hpa.rounding": "the HPA rounds up",
    "hpa.tolerance": "it was within the HPA's tolerance",
    "hpa.metric-failing": "a metric had no value, which blocks scale-down",
    "hpa.scale-down-disabled": "scale-down is disabled",
    "hpa.disagrees": "the metrics asked for fewer, and nothing on record says why the HPA didn't follow",
    "hpa.target-zero": "an HPA does nothing while its workload is at zero",
    "hpa.at-max": "it was at its maximum, and the load asked for more",
    "hpa.at-min": "that was its minimum",
    "hpa.load": "the load needed them",
    "hpa.stabilizing": "the stabilization window was running",
    "hpa.rate-limited": "its scale-down policy set the pace",
    "hpa.flapping": "the count kept swinging",
}
# Waits that have lasted too long.
_OVERDUE = {
    "hpa.stabilizing": "brief spikes kept starting its stabilization window again",
    "hpa.rising": "the metrics asked for more, and the HPA didn't follow",
    "keda.cooldown": "its triggers showed no work, and KEDA didn't take it to zero",
}


@dataclass(frozen=True)
class History:
    target: Ref
    span: Span
    zone: tzinfo  # in which its sentences give the times
    past: Past | None
    periods: Sequence[Period]
    happenings: Sequence[Happening]
    unread: Sequence[Unread]
    place: Place
    now: datetime

    @property
    def noun(self) -> str:
        return noun_of(self.target)

    @property
    def held(self) -> list[Period]:
        """The costliest first."""
        return sorted(
            episodes(each for each in self.periods if each.cause.verdict is Verdict.HELD), key=_weight, reverse=True
        )

    @property
    def excess_replica_hours(self) -> float:
        return sum(each.excess_replica_hours for each in self.periods)

    @cached_property
    def needs(self) -> list[int | None]:
        """For each point of the past."""
        return needs(self.past) if self.past else []

    @property
    def rescales(self) -> int:
        return rescales_in(self.past.sizes) if self.past else 0

    @property
    def headline(self) -> str:
        waits = [
            each for each in self.periods if each.cause.verdict is Verdict.WAITING and each.seconds >= LASTING_SECONDS
        ]
        if first := next(iter(self.held or sorted(waits, key=lambda each: -each.seconds)), None):
            return self.sentence(first)
        name, whole = self.target.name, (self.span.until - self.span.since).total_seconds()
        known = [each for each in self.periods if each.cause.verdict is not Verdict.UNKNOWN]
        if not known:
            why = self.summary_of(max(self.periods, key=lambda each: each.seconds))
            return f"Can't tell what held {name} {self._from_to(*self.span)}. {why}"
        extremes = [size for each in known for size in each.sizes or ()]
        size = f", at {self._count((min(extremes), max(extremes)))}" * bool(self.noun)
        if (seconds := sum(each.seconds for each in known)) < whole - min(BRIEF_SECONDS, whole / 10):
            judged, rest = wording.span(seconds), wording.span(whole - seconds)
            return f"Can't tell for {rest} of that time. In the other {judged}, nothing held {name}{size}."
        return f"Nothing held {name} {self._from_to(*self.span)}{size}."

    @property
    def lasting_hold(self) -> Period | None:
        """The costliest that is worth telling unasked. A freeze on a schedule ends by itself, but comes back."""
        frozen = sorted(
            episodes(e for e in self.periods if e.cause.code == "karpenter.budget"), key=_weight, reverse=True
        )
        lasting = (each for each in (*self.held, *frozen) if each.seconds >= LASTING_SECONDS)
        return next((each for each in lasting if each.cause.code not in NEAR_MISSES), None)

    def sentence(self, period: Period) -> str:
        when = self._from_to(period.since, period.until)
        return f"F{when[1:]} {self.target.name} {self._stay(period)}"

    def summary_of(self, period: Period) -> str:
        if period.sizes is None:
            return "There is no data."
        if period.cause.verdict is Verdict.UNKNOWN and not period.cause.headline:
            return (
                "Memory is its only metric, and may follow no load."
                if period.cause.code
                else "Its metrics aren't on record."
            )
        return f"It {self._stay(period)}"

    def clock(self, time: datetime) -> str:
        is_one_day = self.span.until - self.span.since <= timedelta(days=1) and self.now - self.span.since <= timedelta(
            days=2
        )
        local = time.astimezone(self.zone)
        return f"{local:%H:%M}" if is_one_day else f"{local:%a} {local.day} {local:%b %H:%M}"

    def _stay(self, period: Period) -> str:
        cause, sizes = period.cause, period.sizes or (0, 0)
        verb = "stayed" if cause.verdict is Verdict.HELD and cause.code != "hpa.flapping" else "was"
        told = (
            f"{verb} at {self._count(sizes)}"
            if self.noun
            else {Verdict.FINE: "was needed"}.get(cause.verdict, "stayed")
        )
        if cause.verdict is Verdict.HELD and period.need is not None and max(1, period.need) < sizes[0]:
            told += f" where {max(1, period.need)} would do"
        if cause.verdict is Verdict.HELD and cause.code in _OVERDUE and not cause.headline:
            return f"{told}: {_OVERDUE[cause.code]}."
        if cause.code in _BECAUSE and (not cause.headline or cause.verdict is Verdict.FINE):
            return f"{told}: {_BECAUSE[cause.code]}."
        return f"{told}. The answer then was: {cause.headline}" if cause.headline else f"{told}."

    def _count(self, sizes: tuple[int, int]) -> str:
        return f"{sizes[0]} to " * (sizes[0] != sizes[1]) + wording.plural(sizes[1], self.noun)

    def _from_to(self, since: datetime, until: datetime) -> str:
        if until - since == timedelta(days=1) and self.clock(since) == self.clock(until):
            return f"for the 24 hours to {self.clock(until)}"
        return f"from {self.clock(since)} to {self.clock(until)}"


def history_of(world: World, target: Ref, span: Span, zone: tzinfo, fixes: Sequence[Happening] = ()) -> History:
    """`target` is the name under which a scan reports it. It need not exist any more."""
    past, noun = world.past(target, span), noun_of(target)
    today = _today(world, target)
    periods = periods_of(
        past, with_patterns(past, causes_of(past, today), today.scale_down.window) if past else (), span
    )
    happenings = sorted([*(happenings_of(past, noun) if past and noun else ()), *fixes])
    unread = [each for each in world.unread if each.is_failure or past is None]
    return History(target, span, zone, past, periods, happenings, unread, world.place, world.now)


def _weight(period: Period) -> float:
    """In replica-hours. Time counts too, since a hold at the maximum has no excess."""
    return period.excess_replica_hours + period.seconds / 3600 * (0.1 if period.cause.code in NEAR_MISSES else 1)


def noun_of(target: Ref) -> str:
    """What its size counts. A node has no size."""
    return {kinds.GROUP: "instance", kinds.NODE_POOL.name: "node", kinds.NODE.name: ""}.get(target.kind, "replica")


def is_told_by_figures(code: str) -> bool:
    return code in _BECAUSE and code not in ("hpa.metric-failing", "hpa.disagrees")


def _today(world: World, target: Ref) -> Today:
    defaults, hpa = (
        world.hpa_defaults,
        world.hpa(target.namespace, target.name) if target.kind == kinds.HPA.name else None,
    )
    behavior = (hpa.spec.behavior if isinstance(hpa, Hpa) else None) or Behavior()
    owner_name = hpa.scaled_object_name if isinstance(hpa, Hpa) else ""
    owners = or_empty(world.scaled_objects(target.namespace)) if owner_name else ()
    owner = next((each for each in owners if each.name == owner_name), None)
    is_kedas = bool(owner_name) if isinstance(hpa, Hpa) else target.name.startswith("keda-hpa-")
    up = behavior.scale_up
    return Today(
        ScaleDownBehavior.of(behavior, defaults),
        tolerances_of(behavior, defaults),
        (up.stabilization_window_seconds or 0) + max((each.period_seconds for each in up.policies), default=0),
        owner.idle_count == 0 if owner else is_kedas,
        owner.spec.cooldown_period if owner and owner.idle_count == 0 else None,
    )
