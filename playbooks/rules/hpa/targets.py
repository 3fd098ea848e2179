"""Other targets for a metric, and what the HPA would ask for with them."""

from bisect import bisect_left
from dataclasses import replace

from playbooks import wording
from playbooks.controllers.hpa.descent import resting_count
from playbooks.controllers.hpa.proposals import Proposal
from playbooks.controllers.hpa.readings import PodLoad
from playbooks.fixes.kinds.hpa_set_target import SetTarget, retargeted
from playbooks.views.workload.metric import MeasuredMetric


def asks_with(measured: MeasuredMetric, edit: SetTarget) -> Proposal | None:
    return retargeted(measured.view, measured.gauge, edit).propose(measured.next_pass.standing)


def higher_target(measured: MeasuredMetric, *, all_the_way: bool = False) -> SetTarget | None:
    """The smallest raise that lets a replica go, or all that can go. Up to the whole request, or by half."""
    metric = measured.metric
    if metric.target_type == "Utilization":
        targets = range(metric.target + 1, (100 if metric.target < 100 else metric.target * 3 // 2) + 1)[:200]
    else:
        unit = wording.unit(metric)
        step = max(unit, metric.target // 50 // unit * unit)
        targets = range(metric.target // unit * unit + step, metric.target * 3 // 2 + 1, step)
    alone = replace(measured.next_pass, scale_down=replace(measured.next_pass.scale_down, policies=(), select="Max"))

    def resting(target: int) -> int:
        return resting_count(replace(alone, gauges=(replace(measured.gauge, metric=replace(metric, target=target)),)))

    goal = alone.current - 1
    if all_the_way and targets:
        others = (each.replicas for each in alone.proposals if each.metric.key != metric.key)
        goal = min(goal, max([resting(targets[-1]), *others]))
    # An unmeasured pod counts as at its target, so then a higher one need not mean fewer pods.
    is_ordered = not (isinstance(measured.gauge.reading, PodLoad) and measured.gauge.reading.unmeasured_requests)
    first = bisect_left(targets, True, key=lambda each: resting(each) <= goal) if is_ordered else 0
    target = next((each for each in targets[first:] if resting(each) <= goal), None)
    return SetTarget(metric.key, metric.target_type, target, metric.container) if target else None
