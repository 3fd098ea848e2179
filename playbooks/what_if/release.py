"""For a count that stays: the lowest target or request at which a metric would let a replica go."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.model.quantity import MEBIBYTE
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.changed import changed_pass, is_resized
from playbooks.what_if.changes import amount, target_of
from playbooks.what_if.scenario import Scenario

FURTHEST = 100  # times the value that was asked about


def releases(view: WorkloadView, before: Pass, after: Pass, scenario: Scenario) -> Iterator[str]:
    is_blocked = after.is_contested or after.failing or after.scale_down.is_disabled
    is_made_up = view.scaled_object and view.scaled_object.is_falling_back
    if is_blocked or is_made_up or after.current <= after.minimum:
        return
    holding = [
        (at, gauge)
        for at, gauge in enumerate(after.gauges)
        if (proposal := gauge.propose(after.standing)) and proposal.replicas >= after.current
    ]
    for at, gauge in holding:
        ways = [*_by_target(after, gauge), *_by_request(view, before, scenario, at, gauge)]
        if ways:
            yield f"{gauge.metric.label} would let a replica go at {', or at '.join(ways)}."
    if len(holding) > 1:
        yield "The highest count wins, so each of these metrics has to let go."


def _by_target(after: Pass, gauge: Gauge) -> Iterator[str]:
    metric = gauge.metric
    unit = 1 if metric.target_type == "Utilization" else wording.unit(metric)

    def lets_go(target: int) -> bool:
        return _lets_go(after, replace(gauge, metric=replace(metric, target=target)))

    if target := _lowest(lets_go, metric.target, unit):
        is_over = metric.target_type == "Utilization" and target > 100
        yield f"a target of {target_of(replace(metric, target=target))} or more{' (above its request)' * is_over}"


def _by_request(view: WorkloadView, before: Pass, scenario: Scenario, at: int, gauge: Gauge) -> Iterator[str]:
    asked = [key for key in scenario.requests if key.resource == gauge.metric.name]
    if len(asked) != 1 or not is_resized(gauge.metric, scenario):
        return
    key = asked[0]

    def lets_go(milli: int) -> bool:
        after = changed_pass(view, before, replace(scenario, requests=scenario.requests | {key: milli}))
        return _lets_go(after, after.gauges[at])

    if milli := _lowest(lets_go, scenario.requests[key], MEBIBYTE if key.resource == "memory" else 1):
        yield f"a request of {amount(key.resource, milli)} or more"


def _lets_go(after: Pass, gauge: Gauge) -> bool:
    proposal = gauge.propose(after.standing)
    return proposal is not None and proposal.replicas < after.current


def _lowest(lets_go: Callable[[int], bool], holding: int, unit: int) -> int | None:
    low = holding // unit
    high = (low + 1) * FURTHEST
    if not lets_go(high * unit):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if lets_go(middle * unit) else (middle, high)
    return high * unit
