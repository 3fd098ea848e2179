import math
from collections.abc import Iterator
from typing import Any

from playbooks.model.aws.scaling import Alarm
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.group.policies import PolicyStatus, asking_for_less, deciding_policies, is_current
from playbooks.views.group.view import GroupView


@rule(
    "asg.policy-holds", applies_to=scopes.GROUP_SIZE, rank=Rank.SCALING_POLICY + 4, supersedes=[hides("asg.cooldown")]
)
def policy_holds(view: GroupView) -> Iterator[Found]:
    """A policy's metric or forecast still needs the capacity, which is fine. It is held where target tracking only
    rounds back up to it.
    """
    if (statuses := deciding_policies(view)) is None:
        return
    group, asking = view.group, asking_for_less(statuses)
    forecasts = (e.policy for e in statuses if e.policy.enabled and e.policy.prediction)
    scaling = next((e for e in forecasts if e.prediction and e.prediction.mode == "ForecastAndScale"), None)
    if scaling and (group.predicted_capacity or 0) >= group.desired_capacity:
        facts = {"cause": "forecast", "policy": scaling.name, "predicted": group.predicted_capacity}
        yield Found(Role.EXPLAINS, facts)
    elif not asking:
        outvoted = [status.policy.name for status in statuses if not status.flaw and status.firing]
        growing = [(status, alarm, "grows") for status in statuses if (alarm := status.growing)]
        quiet = [(e, e.working[0], "load") for e in statuses if not e.flaw and e.working and not e.firing]
        for status, alarm, cause in (growing or quiet)[:1]:
            yield Found(Role.EXPLAINS, _facts(status, alarm) | {"cause": cause, "outvoted": outvoted})
    elif all(status.policy.tracking for status in asking):
        yield from filter(None, (_rounding(view, status) for status in asking))


def _rounding(view: GroupView, status: PolicyStatus) -> Found | None:
    desired, alarm = view.group.desired_capacity, status.firing
    target = status.policy.tracking.target_value if status.policy.tracking else 0
    if alarm is None or alarm.last_value is None or target <= 0 or not is_current(view, alarm):
        return None
    if math.ceil(desired * alarm.last_value / target) < desired:
        return None
    facts = _facts(status, alarm) | {"cause": "rounding", "drops_at": target * (desired - 1) / desired}
    return Found(Role.HOLDS, facts)


def _facts(status: PolicyStatus, alarm: Alarm) -> dict[str, Any]:
    return {
        "policy": status.policy.name,
        "target": status.policy.tracking.target_value if status.policy.tracking else None,
        "alarm": alarm.name,
        "metric": alarm.metric_name or "its metric",
        "threshold": alarm.threshold,
        "is_low": alarm.is_low,
        "for_seconds": alarm.period * alarm.evaluation_periods,
        "value": alarm.last_value,
        "as_of": alarm.state_updated_timestamp,
    }
