"""A metric that asks for the present count or more: what the rules about single metrics look at."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.descent import resting_count
from playbooks.controllers.hpa.proposals import Proposal, highest_releasing_value
from playbooks.controllers.hpa.readings import Census, PodLoad, Total
from playbooks.fixes.metrics import retargeted
from playbooks.model.edits import SetTarget
from playbooks.model.metrics import Metric
from playbooks.views.workload.arithmetic import arithmetic
from playbooks.views.workload.view import WorkloadView


@dataclass(frozen=True)
class MeasuredMetric:
    view: WorkloadView
    next_pass: Pass
    gauge: Gauge
    reading: PodLoad | Total
    proposal: Proposal

    @property
    def metric(self) -> Metric:
        return self.gauge.metric

    @property
    def census(self) -> Census:
        return (self.reading.census if isinstance(self.reading, PodLoad) else None) or Census()

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "metric": self.metric.label,
            "value": wording.figure(self.metric, self.proposal.value),
            "target": wording.figure(self.metric, self.metric.target),
            "asks_for": self.proposal.replicas,
            "arithmetic": arithmetic(self.proposal),
        }

    @property
    def release_facts(self) -> dict[str, Any]:
        """The value at which a replica would go."""
        value = highest_releasing_value(self.metric, self.reading, self.next_pass.standing)
        facts = {"releases_at": None if value is None else wording.figure(self.metric, value), "per_pod": None}
        load = self.reading
        if value and isinstance(load, PodLoad) and load.census and self.metric.target_type == "Utilization":
            # A percentage is cut to a whole number, so all below the next one counts.
            highest = (load.requested * (value + 1) - 1) // 100 // load.counted
            now = wording.amount(self.metric, load.usage // load.counted)
            facts["per_pod"] = f"{wording.amount(self.metric, highest)} a pod; now {now}"
        return facts

    def asks_with(self, edit: SetTarget) -> Proposal | None:
        return retargeted(self.view, self.gauge, edit).propose(self.next_pass.standing)

    def asks_in(self, other: Pass | None) -> int | None:
        gauge = other.gauge(self.metric.key) if other else None
        proposal = gauge.propose(other.standing) if other and gauge else None
        return proposal.replicas if proposal else None

    def higher_target(self, *, all_the_way: bool = False) -> SetTarget | None:
        """The smallest raise that lets a replica go, or all that can go. Up to the whole request, or by half."""
        metric = self.metric
        if metric.target_type == "Utilization":
            targets = range(metric.target + 1, (100 if metric.target < 100 else metric.target * 3 // 2) + 1)[:200]
        else:
            unit = wording.unit(metric)
            step = max(unit, metric.target // 50 // unit * unit)
            targets = range(metric.target // unit * unit + step, metric.target * 3 // 2 + 1, step)
        alone = replace(self.next_pass, scale_down=replace(self.next_pass.scale_down, policies=(), select="Max"))

        def resting(target: int) -> int:
            return resting_count(replace(alone, gauges=(replace(self.gauge, metric=replace(metric, target=target)),)))

        goal = alone.current - 1
        if all_the_way and targets:
            others = (each.replicas for each in alone.proposals if each.metric.key != metric.key)
            goal = min(goal, max([resting(targets[-1]), *others]))
        # An unmeasured pod counts as at its target, so then a higher one need not mean fewer pods.
        is_ordered = not (isinstance(self.gauge.reading, PodLoad) and self.gauge.reading.unmeasured_requests)
        first = bisect_left(targets, True, key=lambda each: resting(each) <= goal) if is_ordered else 0
        target = next((each for each in targets[first:] if resting(each) <= goal), None)
        return SetTarget(metric.key, metric.target_type, target, metric.container) if target else None


def readings(view: WorkloadView) -> Iterator[MeasuredMetric]:
    """Every metric with a value, while the controller goes by its metrics at all."""
    next_pass = view.next_pass
    if next_pass is None or next_pass.is_contested or next_pass.is_out_of_bounds:
        return
    for gauge in next_pass.gauges:
        if isinstance(gauge.reading, PodLoad | Total) and (proposal := gauge.propose(next_pass.standing)):
            yield MeasuredMetric(view, next_pass, gauge, gauge.reading, proposal)
