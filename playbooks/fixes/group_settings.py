"""asg.resume-process, asg.set-capacity and asg.tag"""

from playbooks import wording
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.group_calls import for_the_future, group_call, update
from playbooks.fixes.instance_safety import harm_of_scale_in
from playbooks.fixes.instances import SHUTDOWN_SECONDS
from playbooks.fixes.zone_safety import harm_of_resuming, rebalancing_risk
from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT, capacity_of, ids
from playbooks.model.aws.machines import Nodegroup
from playbooks.model.edits import ResumeProcess, SetCapacity, TagGroup
from playbooks.model.fix import CapacityAtMost, Effect, SettingsShow
from playbooks.model.meta import Path
from playbooks.model.steps import GroupCall
from playbooks.model.unread import Unread
from playbooks.views.group.schedules import upcoming
from playbooks.views.group.view import GroupView

UPDATE_SECONDS = 300
_FIELDS = {
    "minimum": ("MinSize", "minSize"),
    "maximum": ("MaxSize", "maxSize"),
    "desired": ("DesiredCapacity", "desiredSize"),
}
_RESUMED = {
    "Terminate": "AWS may remove instances again.",
    "ReplaceUnhealthy": "AWS replaces the unhealthy instances.",
    "Launch": "AWS launches instances again, up to the desired capacity.",
    "AlarmNotification": "The policies act on their alarms again.",
    "ScheduledActions": "Scheduled actions run again; those that were missed are not made up.",
    "InstanceRefresh": "The refresh goes on replacing instances.",
}


def resume_process(view: GroupView, edit: ResumeProcess) -> Draft:
    group, process = view.group, edit.process
    removes = process != "Launch"
    if removes and process != "ReplaceUnhealthy" and (harm := harm_of_scale_in(view)):
        raise Refused(f"With {process} resumed, {harm}", is_advice=True)
    sick = [each for each in group.instances if not each.is_healthy and each.counts]
    if process in ("Terminate", "ReplaceUnhealthy") and (harm := view.cluster.harm_in_ending(ids(sick))):
        raise Refused(f"With {process} resumed, AWS replaces unhealthy instances, and {harm}", is_advice=True)
    if harm := harm_of_resuming(view, process):
        raise Refused(f"Nothing is resumed from here: {harm}", is_advice=True)
    parameters = {"AutoScalingGroupName": group.name, "ScalingProcesses": [process]}
    call = group_call(view, "ResumeProcesses", parameters, {("SuspendedProcesses", process): None})
    size = max(group.desired_capacity, capacity_of(each for each in group.instances if each.is_protected))
    if process == "Terminate" and size < group.capacity:
        text = f"The group goes from {group.capacity} to {size} within minutes."
        effect = Effect(text, CapacityAtMost(size), SHUTDOWN_SECONDS)
    else:
        effect = Effect(_RESUMED.get(process, f"{process} runs again."), SettingsShow(call.changes), 60)
    risk = "Someone suspended it, perhaps to keep instances for debugging: ask first."
    risk += (
        f" AWS also replaces {wording.names(ids(sick))}, marked unhealthy." if process == "Terminate" and sick else ""
    )
    return Draft("asg.resume-process", f"Resume {process}", effect, risk, (call,), is_reversible=not removes)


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
    return Draft("asg.set-capacity", summary, effect, risk, (call,), is_reversible=edit.size == "maximum")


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
    return Draft(
        "asg.set-capacity", f"Lower the desired capacity to {value}", effect, risk, (call,), is_reversible=False
    )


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


def tag(view: GroupView, edit: TagGroup) -> Draft:
    # Other tags may gate access, to this bot too.
    if not all(key.startswith("k8s.io/cluster-autoscaler/") for key, _ in edit.tags):
        raise Refused("only Cluster Autoscaler's own tags are set")
    resource = {"ResourceId": view.group.name, "ResourceType": "auto-scaling-group"}
    inherited = {each.key for each in view.group.tag_list if each.propagate_at_launch}
    tags = [resource | {"Key": key, "Value": value, "PropagateAtLaunch": key in inherited} for key, value in edit.tags]
    values: dict[Path, str] = {("Tags", key): value for key, value in edit.tags}
    call = group_call(view, "CreateOrUpdateTags", {"Tags": tags}, values)
    text = "The autoscaler reads tags each minute. If it remembers an earlier node of the group, only after a restart."
    risk = "The tag tells the autoscaler what to expect, and puts nothing on real nodes."
    removes = any("/node-template/" not in key or "/autoscaling-options/" in key for key, _ in edit.tags)
    if removes:
        text, risk = (
            "The autoscaler reads tags each minute.",
            "It then removes the nodes of this group that it finds unneeded." + rebalancing_risk(view),
        )
    shown = wording.names([f"{key.partition('node-template/')[2] or key}={value}" for key, value in edit.tags], 2)
    return Draft(
        "asg.tag",
        f"Tag the group with {shown}",
        for_the_future(view, text, call),
        risk,
        (call,),
        is_reversible=not removes,
    )
