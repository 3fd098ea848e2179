"""Where a rise ends and when, for a load that stays as it is and pods that are ready at once."""

import math
from dataclasses import replace

from playbooks.controllers.hpa.backtest import DEFAULT_UP
from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.descent import MOST_STEPS, SYNC_SECONDS, Drop
from playbooks.controllers.hpa.readings import PodLoad, Total
from playbooks.model.hpa import Policy, ScalingRules


def ascend(start: Pass, rules: ScalingRules | None) -> list[Drop]:
    """The rescales to come. `rules` is None for an HPA without `behavior`, which the controller treats apart."""
    count, highest, clock = start.current, 0, 0.0
    window = (rules.stabilization_window_seconds or 0) if rules else 0
    remembered = [(count, float(window))]  # (recommendation, until)
    additions: list[tuple[float, int]] = []  # (when, pods)
    steps: list[Drop] = []
    for _ in range(MOST_STEPS):
        now = grown(start, count)
        wanted = now.replicas
        if wanted is None:
            break
        if rules is None:
            wanted = highest = max(highest, wanted)  # it acts on the highest of its recent recommendations
        if wanted <= count or (rules and rules.select_policy == "Disabled" and not now.is_out_of_bounds):
            break
        remembered = [(held, until) for held, until in remembered if until > clock]
        allowed = min(wanted, _ceiling(rules, count, additions, clock), *(held for held, _ in remembered))
        if now.is_out_of_bounds:
            allowed = wanted
        if allowed > count:
            steps.append(Drop(clock, allowed))
            additions.append((clock, allowed - count))
            remembered.append((wanted, clock + window))
            count, clock = allowed, clock + SYNC_SECONDS
        else:
            periods = [each.period_seconds for each in (rules and rules.policies) or DEFAULT_UP]
            expiries = [when + period for when, _ in additions for period in periods]
            clock = min(time for time in (*expiries, *(until for _, until in remembered), math.inf) if time > clock)
    return steps


def grown(start: Pass, count: int) -> Pass:
    """The mirror of `Pass.at`: work spreads over the new pods, and each takes as much memory as the others."""
    added = count - start.current
    if not added:
        return start
    standing = replace(start.standing, current=count, running=start.standing.running + added)
    return replace(start, standing=standing, gauges=tuple(_after_gaining(gauge, added) for gauge in start.gauges))


def _after_gaining(gauge: Gauge, added: int) -> Gauge:
    reading = gauge.reading
    if isinstance(reading, Total):
        return replace(gauge, reading=replace(reading, ready_pods=reading.ready_pods + added))
    if not isinstance(reading, PodLoad):
        return gauge
    pods = reading.counted + added
    usage = reading.usage * pods // reading.counted if gauge.metric.is_memory else reading.usage
    requested = reading.requested * pods // reading.counted
    return replace(gauge, reading=replace(reading, counted=pods, usage=usage, requested=requested))


def _ceiling(rules: ScalingRules | None, count: int, additions: list[tuple[float, int]], clock: float) -> int:
    if rules is None:
        return max(2 * count, 4)

    def ceiling(policy: Policy) -> int:
        start = count - sum(pods for when, pods in additions if when + policy.period_seconds > clock)
        return start + policy.value if policy.type == "Pods" else math.ceil(start * (1 + policy.value / 100))

    choose = min if rules.select_policy == "Min" else max
    return choose(map(ceiling, rules.policies or DEFAULT_UP))
