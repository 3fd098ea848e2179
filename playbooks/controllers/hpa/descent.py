"""Where a descent ends and when, through the stabilization window and the rate policies.

Past recommendations and rescales live only in the controller's memory, so the slowest history that
fits what is known is assumed: times here are upper bounds, for a load that stays as it is.
"""

import math
from dataclasses import dataclass

from playbooks.controllers.hpa.decision import Pass, ScaleDownBehavior
from playbooks.model.hpa import Policy

SYNC_SECONDS = 15
MOST_STEPS = 5000


@dataclass(frozen=True)
class Drop:
    after_seconds: float
    replicas: int


def descend(start: Pass, window_left: float | None = None) -> list[Drop]:
    """The rescales to come. `window_left` is how long the window may still hold the present count."""
    scale_down, count, clock = start.scale_down, start.current, 0.0
    remembered = [(count, float(scale_down.window if window_left is None else window_left))]  # (count, until)
    removals = [(-start.since_rescale, math.inf)]  # (when, pods): the last rescale may have used up every policy
    drops: list[Drop] = []
    for _ in range(MOST_STEPS):
        now = start.at(count)
        wanted = now.replicas
        if wanted is None or wanted >= count or (scale_down.is_disabled and not now.is_out_of_bounds):
            break
        remembered = [(held, until) for held, until in remembered if until > clock]
        removals = [(when, pods) for when, pods in removals if when + longest_period(scale_down) > clock]
        allowed = max(wanted, policy_floor(scale_down, count, removals, clock), *(held for held, _ in remembered))
        if now.is_out_of_bounds:
            allowed = wanted
        if allowed < count:
            drops.append(Drop(clock, allowed))
            removals.append((clock, count - allowed))
            remembered.append((wanted, clock + scale_down.window))
            count, clock = allowed, clock + SYNC_SECONDS
        else:
            expiries = [when + policy.period_seconds for when, _ in removals for policy in scale_down.policies]
            clock = min(time for time in (*expiries, *(until for _, until in remembered), math.inf) if time > clock)
    return drops


def resting_count(start: Pass) -> int:
    drops = descend(start)
    return drops[-1].replicas if drops else start.current


def policy_floor(
    scale_down: ScaleDownBehavior, count: int, removals: list[tuple[float, float]], clock: float = 0
) -> int:
    """The lowest count that the policies allow, given the earlier removals."""

    def floor(policy: Policy) -> int:
        start = count + sum(pods for when, pods in removals if when + policy.period_seconds > clock)
        if math.isinf(start):
            return count
        return int(start - policy.value if policy.type == "Pods" else start * (1 - policy.value / 100))

    choose = max if scale_down.select == "Min" else min
    return choose(map(floor, scale_down.policies), default=0)


def longest_period(scale_down: ScaleDownBehavior) -> int:
    return max((policy.period_seconds for policy in scale_down.policies), default=0)
