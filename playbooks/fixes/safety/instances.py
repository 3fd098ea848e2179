"""What must hold for a call on one instance: when it is offered, and again just before it is made."""

import math
from collections.abc import Sequence

from playbooks import wording
from playbooks.fixes.group_calls import objection_of_operator
from playbooks.fixes.safety.zones import harm_of_leaving
from playbooks.model import IN_SERVICE, LAUNCH_WAIT, Member, Unread, capacity_of, ids
from playbooks.model.aws.groups import TERMINATE_WAIT
from playbooks.model.steps import InstanceCall
from playbooks.views.group.view import GroupView


def moved_on(view: GroupView, step: InstanceCall) -> str:
    """What has become of the instance, if the call no longer concerns it."""
    member = view.group.member(step.ref.name)
    if member is None:
        return "it has left the group"
    if member.lifecycle_state != step.state:
        return f"it is now {member.lifecycle_state}"
    return "it is no longer protected" if step.action == "unprotect" and not member.is_protected else ""


def objection(view: GroupView, step: InstanceCall) -> str:
    """To making this call now."""
    return objection_of_operator(view) or objection_to_step(view, step) or harm_to_zones(view, [step])


def harm_to_zones(view: GroupView, steps: Sequence[InstanceCall]) -> str:
    """Of these calls together. A replacement goes to the emptiest zone, so only a loss without one matters."""
    group = view.group
    decremented = {step.ref.name for step in steps if step.action == "terminate-and-decrement"}
    abandoned = {step.ref.name for step in steps if step.action == "ABANDON" and not step.may_be_replaced}
    leaving = [member for member in group.members_counted if member.instance_id in decremented | abandoned]
    lowered_by = capacity_of(member for member in leaving if member.instance_id in decremented)
    return harm_of_leaving(view, leaving, group.desired_capacity - lowered_by)


def objection_to_step(view: GroupView, step: InstanceCall, leaving: int = 0) -> str:
    """`leaving` is the capacity that earlier steps will have taken out by then."""
    group, member = view.group, view.group.member(step.ref.name)
    assert member is not None
    if group.arn != step.uid:
        return f"{view.ref} was replaced by another group of that name"
    if _is_resized(view, step):
        return f"the desired capacity went from {step.desired} to {group.desired_capacity} after the card was posted"
    if not step.ends_instance:
        return ""
    if step.state == "Standby" and not group.is_torn_down:
        return "the group isn't being torn down"
    if harm := view.cluster.harm_in_ending([member.instance_id]) or _harm_to_ecs_tasks(view, step):
        return harm
    return "" if step.action == "unprotect" else _objection_to_ending(view, step, member, leaving)


def _harm_to_ecs_tasks(view: GroupView, step: InstanceCall) -> str:
    """ECS's tasks aren't read, so an instance that ECS protects or drains counts as running some."""
    if step.action == "unprotect" and view.group.is_managed_by_ecs:
        return "ECS protects the instances that run its tasks, and would protect them again"
    if step.state != TERMINATE_WAIT:
        return ""
    hooks = view.world.account.hooks(view.group.name)
    if isinstance(hooks, Unread):
        return f"the hooks can't be read ({hooks.reason}), and one of them may be waiting for ECS tasks to stop"
    # Under ECS, a team's own termination hook usually drains too, and ABANDON on any hook cuts the others short.
    if view.group.is_managed_by_ecs or any(hook.is_managed_by_ecs for hook in hooks):
        return (
            "ECS may still be moving tasks away, and releasing the hook would kill them. If the wait is too long, "
            "look at the container instance in ECS: stop the tasks that remain, or make room for their replacements"
        )
    return ""


def _objection_to_ending(view: GroupView, step: InstanceCall, member: Member, leaving: int) -> str:
    group = view.group
    if step.action == "ABANDON" and step.state == TERMINATE_WAIT and group.retains_abandoned:
        return "the group's retention policy keeps an abandoned instance running"
    if not step.hook and group.suspension("Terminate"):
        return "the Terminate process is suspended"
    if step.action == "terminate-and-decrement":
        return _harm_of_decrement(view, leaving)
    if replacements(view, [member]) and not step.may_be_replaced:
        return f"a replacement for {member.instance_id} would now launch"
    return ""


def replacements(view: GroupView, members: Sequence[Member]) -> int:
    """How many instances launch if these go while the desired capacity stays."""
    counted = [member for member in members if member.counts]
    short = capacity_of(counted) - max(0, view.group.surplus)
    if short <= 0 or view.group.suspension("Launch"):
        return 0
    return min(len(counted), math.ceil(short / max(1, min(member.weighted_capacity for member in counted))))


def within_surplus(view: GroupView, members: Sequence[Member]) -> list[Member]:
    """Those that can go without a replacement, since the group is over its desired capacity."""
    spare: list[Member] = []
    for member in members:
        if member.counts and capacity_of([*spare, member]) <= view.group.surplus:
            spare.append(member)
    return spare


def harm_of_scale_in(view: GroupView) -> str:
    """AWS picks its victims without a look at their pods."""
    exposed = [member for member in view.group.members_in(IN_SERVICE, LAUNCH_WAIT) if not member.is_protected]
    harm = view.cluster.harm_in_ending(ids(exposed))
    return f"AWS would choose which instances go, and {harm}" if harm else ""


def _is_resized(view: GroupView, step: InstanceCall) -> bool:
    """In a way that changes what the call leads to. The plan's own decrements lower it too."""
    desired = view.group.desired_capacity
    if step.action == "unprotect":
        return desired != step.desired
    if not step.ends_instance:
        return desired < step.desired and view.group.surplus > 0
    return step.action == "terminate-and-decrement" and desired > step.desired


def _harm_of_decrement(view: GroupView, leaving: int) -> str:
    group = view.group
    if strange := [member.lifecycle_state for member in group.instances if not member.has_known_state]:
        return f"it is unknown whether {wording.names(sorted(set(strange)))} counts towards the capacity"
    if group.surplus > leaving:
        return "the group is already over its desired capacity, and AWS could pick a healthy instance for the rest"
    return ""
