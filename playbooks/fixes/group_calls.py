"""What every change to a group's settings has in common."""

from typing import Any

from playbooks.fixes.declaration import Refused
from playbooks.fixes.safety.zones import harm_of_resuming
from playbooks.model import or_empty
from playbooks.model.fix import Effect, SettingsShow
from playbooks.model.meta import Path
from playbooks.model.steps import Change, GroupCall, GroupOperation, value_at
from playbooks.views.group.view import GroupView

EKS_WATCH_SECONDS = 120


def objection_of_operator(view: GroupView) -> str:
    """AWS takes changes to such a group, and to its instances, from that service alone."""
    if principal := view.group.operator.principal:
        return f"{view.ref} is operated by {principal}, which alone may change it: make the change in that service"
    return ""


def group_call(
    view: GroupView, operation: GroupOperation, parameters: dict[str, Any], values: dict[Path, Any]
) -> GroupCall:
    if reason := objection_of_operator(view):
        raise Refused(reason, is_advice=True)
    settings = view.settings(*(path[0] for path in values))
    if settings is None:
        raise Refused(f"the present settings of {view.ref} can't be read")
    changes = tuple(Change(path, value_at(settings, path), value) for path, value in values.items())
    if all(change.before == change.after for change in changes):
        raise Refused(f"{view.ref} already has that setting")
    return GroupCall(view.ref, view.group.arn, operation, parameters, changes)


def objection_to_call(view: GroupView, step: GroupCall) -> str:
    """AWS has no preconditions, so whatever the call sends is compared with the group as it is now."""
    if view.group.arn != step.uid:
        return f"{view.ref} has been replaced since"
    return (
        objection_of_operator(view)
        or _changed_since(view, step)
        or _would_overwrite(view, step)
        or _would_rebalance(view, step)
    )


def _changed_since(view: GroupView, step: GroupCall) -> str:
    settings = view.settings(*(change.path[0] for change in step.changes))
    if settings is None:
        return f"the present settings of {view.ref} can't be read"
    for change in step.changes:
        if (found := value_at(settings, change.path)) != change.before:
            return f"{change.path[-1]} of {view.ref} has been changed since, to {found}"
        if change.path[-1] in ("MaxSize", "maxSize") and view.group.desired_capacity > change.after:
            return f"{view.ref} has grown past {change.after}, so that maximum would end instances"
    return ""


def _would_overwrite(view: GroupView, step: GroupCall) -> str:
    """Some calls must also send a field that they don't mean to change."""
    sent = step.parameters
    if step.operation == "PutLifecycleHook":
        hooks = {hook.name: hook for hook in or_empty(view.world.account.hooks(view.group.name))}
        if hooks[name := sent["LifecycleHookName"]].default_result != sent["DefaultResult"]:
            return f"the default result of hook {name} has been changed since"
    inherited = {each.key: each.propagate_at_launch for each in view.group.tag_list}
    for tag in sent.get("Tags", ()):
        if inherited.get(tag["Key"], tag["PropagateAtLaunch"]) != tag["PropagateAtLaunch"]:
            return f"PropagateAtLaunch of the tag {tag['Key']} has been changed since"
    return ""


def _would_rebalance(view: GroupView, step: GroupCall) -> str:
    resumed = step.parameters["ScalingProcesses"] if step.operation == "ResumeProcesses" else ()
    return next(filter(None, (harm_of_resuming(view, process) for process in resumed)), "")


def update(view: GroupView, **values: int) -> GroupCall:
    parameters = {"AutoScalingGroupName": view.group.name, **values}
    return group_call(view, "UpdateAutoScalingGroup", parameters, {(name,): value for name, value in values.items()})


def for_the_future(view: GroupView, text: str, call: GroupCall) -> Effect:
    """Nothing shows until the next launch. Whether EKS keeps a direct edit is unconfirmed, so that is watched."""
    if not view.is_managed_by_eks:
        return Effect(text)
    return Effect(text, SettingsShow(call.changes), EKS_WATCH_SECONDS, not_before_seconds=EKS_WATCH_SECONDS)
