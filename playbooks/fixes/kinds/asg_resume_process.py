"""Resumes one of a group's suspended processes."""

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
from playbooks.fixes.group_calls import group_call
from playbooks.fixes.instance_calls import SHUTDOWN_SECONDS
from playbooks.fixes.safety.instances import harm_of_scale_in
from playbooks.fixes.safety.zones import harm_of_resuming
from playbooks.model import Group, capacity_of, ids
from playbooks.model.fix import CapacityAtMost, SettingsShow
from playbooks.views.group.view import GroupView

_RESUMED = {
    "Terminate": "AWS may remove instances again.",
    "ReplaceUnhealthy": "AWS replaces the unhealthy instances.",
    "Launch": "AWS launches instances again, up to the desired capacity.",
    "AlarmNotification": "The policies act on their alarms again.",
    "ScheduledActions": "Scheduled actions run again; those that were missed are not made up.",
    "InstanceRefresh": "The refresh goes on replacing instances.",
}


class ResumeProcess(StoredEdit, frozen=True, tag="resume-process"):
    process: str


def _units_that_may_go(group: Group, edit: ResumeProcess) -> int:
    sick = sum(not each.is_healthy and each.counts for each in group.instances)
    by_process = {
        "Terminate": min(group.capacity, max(0, group.capacity - group.desired_capacity) + sick),
        "ReplaceUnhealthy": sick,
        "InstanceRefresh": group.capacity,
    }
    return by_process.get(edit.process, group.capacity - group.min_size)


KIND = FixKind(
    name="asg.resume-process",
    does="It resumes one suspended process. Only resuming `Launch` can be undone.",
    never="It never acts where AWS could then pick an instance that runs pods, or where zone rebalancing would end "
    "an instance in service.",
    undoable=Undoable.DEPENDS,
    removes=removal.of_group(_units_that_may_go),
    needs=(AwsAction("autoscaling:ResumeProcesses"), AwsAction("autoscaling:SuspendProcesses")),
)


@builds(ResumeProcess, on=GroupView)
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
    return Draft(KIND, f"Resume {process}", effect, risk, (call,), is_reversible=not removes)
