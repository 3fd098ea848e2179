import math
from collections.abc import Iterator, Sequence
from typing import Any

from playbooks.fleet.scale_in import Lever, asking_for_less
from playbooks.fleet.view import GroupView
from playbooks.groups.findings import finding
from playbooks.model.aws.scaling import Alarm
from playbooks.model.report import Finding, Role

CODE = "asg.policy-holds"


def policy_holds(view: GroupView, levers: Sequence[Lever]) -> Iterator[Finding]:
    """A policy's metric or forecast still asks for the capacity, or target tracking rounds back up to it."""
    group, asking = view.group, asking_for_less(levers)
    forecasts = (e.policy for e in levers if e.policy.enabled and e.policy.prediction)
    scaling = next((e for e in forecasts if e.prediction and e.prediction.mode == "ForecastAndScale"), None)
    if scaling and (group.predicted_capacity or 0) >= group.desired_capacity:
        facts = {"cause": "forecast", "policy": scaling.name, "predicted": group.predicted_capacity}
        yield finding(view, CODE, Role.EXPLAINS, facts)
    elif not asking:
        outvoted = [lever.policy.name for lever in levers if not lever.flaw and lever.firing]
        growing = [(lever, alarm, "grows") for lever in levers if (alarm := lever.growing)]
        quiet = [(e, e.working[0], "load") for e in levers if not e.flaw and e.working and not e.firing]
        for lever, alarm, cause in (growing or quiet)[:1]:
            yield finding(view, CODE, Role.EXPLAINS, _facts(lever, alarm) | {"cause": cause, "outvoted": outvoted})
    elif all(lever.policy.tracking for lever in asking):
        yield from filter(None, (_rounding(view, lever) for lever in asking))


def _rounding(view: GroupView, lever: Lever) -> Finding | None:
    desired, alarm = view.group.desired_capacity, lever.firing
    target = lever.policy.tracking.target_value if lever.policy.tracking else 0
    if alarm is None or alarm.last_value is None or target <= 0 or not _is_current(view, alarm):
        return None
    if math.ceil(desired * alarm.last_value / target) < desired:
        return None
    facts = _facts(lever, alarm) | {"cause": "rounding", "drops_at": target * (desired - 1) / desired}
    return finding(view, CODE, Role.HOLDS, facts)


def _is_current(view: GroupView, alarm: Alarm) -> bool:
    """A figure from before the last change of size says nothing about this size."""
    changed = alarm.state_updated_timestamp
    return not view.activities or (changed is not None and changed >= view.activities[0].start_time)


def _facts(lever: Lever, alarm: Alarm) -> dict[str, Any]:
    return {
        "policy": lever.policy.name,
        "target": lever.policy.tracking.target_value if lever.policy.tracking else None,
        "alarm": alarm.name,
        "metric": alarm.metric_name or "its metric",
        "threshold": alarm.threshold,
        "is_low": alarm.is_low,
        "for_seconds": alarm.period * alarm.evaluation_periods,
        "value": alarm.last_value,
        "as_of": alarm.state_updated_timestamp,
    }
