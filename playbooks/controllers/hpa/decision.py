"""One pass of the HPA controller, up to stabilization and rate policies."""

import math
from dataclasses import dataclass, replace

from playbooks.controllers.hpa.proposals import Proposal, Standing, propose
from playbooks.controllers.hpa.readings import Failure, PodLoad, Reading, Total, target_failure
from playbooks.model import Metric, cached_property
from playbooks.model.hpa import Behavior, HpaDefaults, Policy


@dataclass(frozen=True)
class Gauge:
    metric: Metric
    reading: Reading
    is_estimate: bool = False  # rebuilt from the HPA's status

    def __post_init__(self) -> None:
        # The controller gives up before it asks for a value, so whatever was measured or supposed doesn't count.
        if failure := target_failure(self.metric):
            object.__setattr__(self, "reading", failure)

    @property
    def is_failing(self) -> bool:
        return isinstance(self.reading, Failure)

    def propose(self, standing: Standing) -> Proposal | None:
        return propose(self.metric, self.reading, standing) if isinstance(self.reading, PodLoad | Total) else None


@dataclass(frozen=True)
class ScaleDownBehavior:
    """What slows a descent. Without policies a fall has no cap."""

    window: int
    policies: tuple[Policy, ...] = ()
    select: str = "Max"

    @classmethod
    def of(cls, behavior: Behavior, defaults: HpaDefaults) -> "ScaleDownBehavior":
        rules, window = behavior.scale_down, behavior.scale_down.stabilization_window_seconds
        return cls(defaults.downscale_window if window is None else window, rules.policies, rules.select_policy)

    @property
    def is_disabled(self) -> bool:
        return self.select == "Disabled"


@dataclass(frozen=True)
class Pass:
    """Everything that one pass depends on. `replace` a field to ask "what if"."""

    standing: Standing
    minimum: int
    maximum: int
    gauges: tuple[Gauge, ...]
    scale_down: ScaleDownBehavior
    is_contested: bool = False  # another HPA selects the same pods
    since_rescale: float = math.inf  # seconds
    owns_zero: bool | None = None  # whether the HPA itself took the count to zero, which it records from 1.36

    @property
    def current(self) -> int:
        return self.standing.current

    @cached_property
    def proposals(self) -> list[Proposal]:
        return [proposal for gauge in self.gauges if (proposal := gauge.propose(self.standing))]

    @cached_property
    def asked(self) -> int | None:
        """The highest proposal among the metrics that have a value, before any bound."""
        return max((max(0, proposal.replicas) for proposal in self.proposals), default=None)

    @property
    def failing(self) -> list[Gauge]:
        return [gauge for gauge in self.gauges if gauge.is_failing]

    @property
    def is_switched_off(self) -> bool:
        return self.current == 0 and (self.minimum > 0 if self.owns_zero is None else not self.owns_zero)

    @property
    def is_out_of_bounds(self) -> bool:
        return not self.is_switched_off and not self.minimum <= self.current <= self.maximum

    @property
    def is_vetoed(self) -> bool:
        return bool(self.failing) and (self.asked is None or self.asked < self.current)

    @property
    def replicas(self) -> int | None:
        """The count that this pass recommends; None if that hangs on a value we don't have."""
        if self.is_out_of_bounds:
            return self.within_bounds(self.current)
        if self.is_switched_off or self.is_contested or self.is_vetoed:
            return self.current
        if self.asked is None or any(gauge.reading is None for gauge in self.gauges):
            return None
        return self.within_bounds(self.asked)

    def within_bounds(self, count: int) -> int:
        return max(self.minimum, min(self.maximum, count))

    def gauge(self, key: str) -> Gauge | None:
        return next((gauge for gauge in self.gauges if gauge.metric.key == key), None)

    def swapping(self, old: Gauge, new: Gauge | None) -> "Pass":
        """With one gauge replaced or, for None, removed."""
        swapped = (new if gauge is old else gauge for gauge in self.gauges)
        return replace(self, gauges=tuple(gauge for gauge in swapped if gauge))

    def at(self, count: int) -> "Pass":
        """The pass that follows a fall to `count`, if the work stays what it is.

        Work moves to the remaining pods. Memory doesn't: each pod is taken to keep what it has.
        """
        gone = self.current - count
        if not gone:
            return self
        standing = replace(self.standing, current=count, running=max(count, self.standing.running - gone))
        return replace(self, standing=standing, gauges=tuple(_after_losing(gauge, gone) for gauge in self.gauges))


def tolerances_of(behavior: Behavior, defaults: HpaDefaults) -> tuple[float, float]:
    """Down, and up."""
    down, up = (
        e.tolerance.milli * 0.001 if e.tolerance else defaults.tolerance
        for e in (behavior.scale_down, behavior.scale_up)
    )
    return down, up


def _after_losing(gauge: Gauge, gone: int) -> Gauge:
    reading = gauge.reading
    if isinstance(reading, Total):
        return replace(gauge, reading=replace(reading, ready_pods=max(1, reading.ready_pods - gone)))
    if not isinstance(reading, PodLoad):
        return gauge
    # Scale-in takes unready pods first.
    left = max(1, reading.counted - max(0, gone - len(reading.unready_requests)))
    usage = reading.usage * left // reading.counted if gauge.metric.is_memory else reading.usage
    requested = -(-reading.requested * left // reading.counted)
    smaller = PodLoad(left, usage, requested, reading.unready_requests[gone:], reading.unmeasured_requests)
    return replace(gauge, reading=smaller)
