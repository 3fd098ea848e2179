"""What must hold for a call on one instance: when it is offered, and again just before it is made."""

import math
from collections.abc import Sequence

from playbooks import wording
from playbooks.fleet.view import GroupView
from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT, TERMINATE_WAIT, Member, capacity_of, ids
from playbooks.model.steps import InstanceCall


def moved_on(view: GroupView, step: InstanceCall) -> str:
    """What has become of the instance, if the call no longer concerns it."""
    member = view.group.member(step.ref.name)
    if member is None:
        return "it has left the group"
    if member.lifecycle_state != step.state:
        return f"it is now {member.lifecycle_state}"
    return "it is no longer protected" if step.action == "unprotect" and not member.is_protected else ""


def objection(view: GroupView, step: InstanceCall, leaving: int = 0) -> str:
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
    if harm := view.cluster.harm_in_ending([member.instance_id]):
        return harm
    if step.action == "unprotect":
        is_ecs = "AmazonECSManaged" in group.tags
        return "ECS protects the instances that run its tasks, and would protect them again" if is_ecs else ""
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
