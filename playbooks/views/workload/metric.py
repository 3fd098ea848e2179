"""A metric that asks for the present count or more: what the rules about single metrics look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.proposals import Proposal, highest_releasing_value
from playbooks.controllers.hpa.readings import Census, PodLoad, Total
from playbooks.model import Metric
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
    def holds_the_count(self) -> bool:
        return self.proposal.replicas >= self.next_pass.current

    @property
    def keeps_a_surplus(self) -> bool:
        """It holds the count, and the minimum alone would not."""
        return self.holds_the_count and self.next_pass.within_bounds(self.proposal.replicas) > self.next_pass.minimum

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

    def asks_in(self, other: Pass | None) -> int | None:
        gauge = other.gauge(self.metric.key) if other else None
        proposal = gauge.propose(other.standing) if other and gauge else None
        return proposal.replicas if proposal else None


def readings(view: WorkloadView) -> Iterator[MeasuredMetric]:
    """Every metric with a value, while the controller goes by its metrics at all."""
    next_pass = view.next_pass
    if next_pass is None or next_pass.is_contested or next_pass.is_out_of_bounds:
        return
    for gauge in next_pass.gauges:
        if isinstance(gauge.reading, PodLoad | Total) and (proposal := gauge.propose(next_pass.standing)):
            yield MeasuredMetric(view, next_pass, gauge, gauge.reading, proposal)
