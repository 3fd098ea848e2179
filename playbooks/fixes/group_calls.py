"""What every change to a group's settings has in common."""

from typing import Any

from playbooks.fixes.draft import Refused
from playbooks.fleet.view import GroupView
from playbooks.model.fix import Effect, SettingsShow
from playbooks.model.meta import Path
from playbooks.model.steps import Change, GroupCall, GroupOperation, value_at

EKS_WATCH_SECONDS = 120


def group_call(
    view: GroupView, operation: GroupOperation, parameters: dict[str, Any], values: dict[Path, Any]
) -> GroupCall:
    if principal := view.group.operator.principal:
        raise Refused(f"only its operator, {principal}, may change the settings of {view.ref}", is_advice=True)
    settings = view.settings(*(path[0] for path in values))
    if settings is None:
        raise Refused(f"the present settings of {view.ref} can't be read")
    changes = tuple(Change(path, value_at(settings, path), value) for path, value in values.items())
    if all(change.before == change.after for change in changes):
        raise Refused(f"{view.ref} already has that setting")
    return GroupCall(view.ref, view.group.arn, operation, parameters, changes)


def update(view: GroupView, **values: int) -> GroupCall:
    parameters = {"AutoScalingGroupName": view.group.name, **values}
    return group_call(view, "UpdateAutoScalingGroup", parameters, {(name,): value for name, value in values.items()})


def for_the_future(view: GroupView, text: str, call: GroupCall) -> Effect:
    """Nothing shows until the next launch. Whether EKS keeps a direct edit is unconfirmed, so that is watched."""
    if not view.is_managed_by_eks:
        return Effect(text)
    return Effect(text, SettingsShow(call.changes), EKS_WATCH_SECONDS, not_before_seconds=EKS_WATCH_SECONDS)
