"""Changes a group's minimum, maximum or desired capacity."""

from typing import Literal

from playbooks import wording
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
from playbooks.fixes.group_calls import group_call, update
from playbooks.fixes.safety.instances import harm_of_scale_in
from playbooks.fixes.safety.zones import rebalancing_risk
from playbooks.model import IN_SERVICE, LAUNCH_WAIT, Unread, capacity_of, ids
from playbooks.model.aws.machines import Nodegroup
from playbooks.model.fix import SettingsShow
from playbooks.model.steps import GroupCall
from playbooks.views.group.schedules import upcoming
from playbooks.views.group.view import GroupView

UPDATE_SECONDS = 300
_FIELDS = {
    "minimum": ("MinSize", "minSize"),
    "maximum": ("MaxSize", "maxSize"),
    "desired": ("DesiredCapacity", "desiredSize"),
}


KIND = FixKind(
    name="asg.set-capacity",
    does="It raises the maximum by one or lowers the minimum, through EKS for a managed node group. It lowers the "
    "desired capacity where AWS can pick nothing but waiting instances. Only a higher maximum can be undone.",
    never="It never lowers the desired capacity of a group that Cluster Autoscaler manages.",
    undoable=Undoable.DEPENDS,
    removes=removal.of_group(lambda group, edit: group.capacity - edit.value),
    needs=(AwsAction("autoscaling:UpdateAutoScalingGroup"), AwsAction("eks:UpdateNodegroupConfig")),
)


class SetCapacity(StoredEdit, frozen=True, tag="set-capacity"):
    size: Literal["minimum", "maximum", "desired"]
    value: int


@builds(SetCapacity, on=GroupView)
def set_capacity(view: GroupView, edit: SetCapacity) -> Draft:
    group, value = view.group, edit.value
    if group.is_torn_down:
        raise Refused(f"{view.ref} is being torn down")
    if edit.size == "desired":
        return _lower_desired(view, value)
    # Either of these would move the desired capacity too.
    if value > group.min_size if edit.size == "minimum" else value < group.max_size:
        raise Refused("a minimum is only ever lowered, and a maximum raised")
    if edit.size == "minimum" and not view.autoscaler and (harm := harm_of_scale_in(view)):
        raise Refused(f"With a lower minimum, {harm}", is_advice=True)
    for time, action in upcoming(view):
        if (action.min_size if edit.size == "minimum" else action.max_size) not in (None, value):
            when = wording.moment(time, view.world.now)
            raise Refused(f"Scheduled action {action.name} sets the {edit.size} at {when}: edit that", is_advice=True)
    call = _resize(view, edit)
    if edit.size == "maximum":
        text, risk = f"The group may grow to {value}.", "Each further instance is billed, and counts against the quota."
    else:
        text, risk = f"The group may shrink to {value}, as its scaling decides.", "Less spare capacity for a burst."
        risk += rebalancing_risk(view) if view.autoscaler else ""
    summary = f"{'Raise' if edit.size == 'maximum' else 'Lower'} the {edit.size} to {value}"
    effect = Effect(text, SettingsShow(call.changes), UPDATE_SECONDS)
    return Draft(KIND, summary, effect, risk, (call,), is_reversible=edit.size == "maximum")


def _lower_desired(view: GroupView, value: int) -> Draft:
    """Only where every instance that AWS could pick is one that waits on a launch hook."""
    group = view.group
    if not group.min_size <= value < group.desired_capacity:
        raise Refused(f"the desired capacity is {group.desired_capacity}, with a minimum of {group.min_size}")
    if view.autoscaler:
        raise Refused("Cluster Autoscaler owns the desired capacity")
    others = (each for each in group.instances if each.counts or not each.has_known_state)
    if exposed := [each for each in others if each.lifecycle_state != LAUNCH_WAIT and not each.is_protected]:
        raise Refused(f"AWS could pick {wording.names(ids(exposed))} instead")
    if value != capacity_of(group.members_in(IN_SERVICE)):
        raise Refused("AWS would choose among the waiting instances")
    if harm := harm_of_scale_in(view):
        raise Refused(harm)
    call = _resize(view, SetCapacity("desired", value))
    text = "No replacement launches. AWS may remove the waiting instances now, or only once their hook ends."
    effect = Effect(text, SettingsShow(call.changes), UPDATE_SECONDS)
    risk = "No instance in service can be picked. The console output of those that go is not saved."
    return Draft(KIND, f"Lower the desired capacity to {value}", effect, risk, (call,), is_reversible=False)


def _resize(view: GroupView, edit: SetCapacity) -> GroupCall:
    nodegroup, (of_group, of_eks) = view.nodegroup, _FIELDS[edit.size]
    if isinstance(nodegroup, Unread):
        reason = f"Set {of_eks} to {edit.value} on the EKS node group, which can't be read ({nodegroup.reason})"
        raise Refused(reason, is_advice=True)
    if not isinstance(nodegroup, Nodegroup):
        return update(view, **{of_group: edit.value})
    if nodegroup.status not in ("ACTIVE", "DEGRADED"):
        raise Refused(f"EKS takes no change while the node group is {nodegroup.status}", is_advice=True)
    names = {"clusterName": nodegroup.cluster_name, "nodegroupName": nodegroup.nodegroup_name}
    parameters = names | {"scalingConfig": {of_eks: edit.value}}
    return group_call(view, "UpdateNodegroupConfig", parameters, {("scalingConfig", of_eks): edit.value})
