"""Lets AWS remove instances that are protected from scale-in."""

from playbooks.fixes import (
    AwsAction,
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    removal,
)
from playbooks.fixes.instance_calls import SHUTDOWN_SECONDS, checked, instance_call, some_of, still_in
from playbooks.fixes.safety.zones import harm_of_unprotecting
from playbooks.model import IN_SERVICE, capacity_of
from playbooks.model.fix import CapacityAtMost
from playbooks.views.group.view import GroupView

KIND = FixKind(
    name="asg.clear-protection",
    does="It clears the scale-in protection of named instances.",
    never="It never unprotects an instance that runs pods, or one that ECS would protect again. It doesn't act "
    "where zone rebalancing would then end an instance that the card doesn't name.",
    undoable=Undoable.NO,
    removes=removal.named_instances,
    needs=(AwsAction("autoscaling:SetInstanceProtection"),),
)


class ClearProtection(StoredEdit, frozen=True, tag="clear-protection"):
    instances: tuple[str, ...]


@builds(ClearProtection, on=GroupView)
def clear_protection(view: GroupView, edit: ClearProtection) -> Draft:
    group = view.group
    members = [member for member in still_in(view, edit.instances, IN_SERVICE) if member.is_protected]
    if not members:
        raise Refused("those instances are no longer protected")
    steps = checked(view, [instance_call(view, member, "unprotect") for member in members])
    if harm := harm_of_unprotecting(view, members):
        raise Refused(f"Nothing is unprotected from here: {harm}", is_advice=True)
    kept = capacity_of(each for each in group.instances if each.is_protected and each not in members)
    size = max(group.desired_capacity, kept)
    if group.suspension("Terminate"):
        effect = Effect("Nothing goes until Terminate is resumed as well.")
    else:
        text = f"AWS picks among the unprotected instances, and the group goes from {group.capacity} to {size}."
        effect = Effect(text, CapacityAtMost(size), SHUTDOWN_SECONDS)
    risk = (
        "Protection usually marks work in progress, which ends with the instance. Those that stay remain unprotected."
    )
    return Draft(KIND, f"Unprotect {some_of(members)}", effect, risk, steps)
