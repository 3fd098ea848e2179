"""No fix may set off zone rebalancing, by which AWS ends instances that the card doesn't name."""

from collections.abc import Collection, Sequence

from msgspec import structs

from playbooks import wording
from playbooks.controllers.zone_rebalancing import REBALANCING_PROCESSES, Imbalance, imbalance, rebalances
from playbooks.model import Member, capacity_of, ids
from playbooks.views.group.view import GroupView


def harm_of_leaving(view: GroupView, members: Sequence[Member], desired: int) -> str:
    """Of these going without a replacement, which leaves the group at this desired capacity."""
    found = imbalance(view.group, desired, members) if rebalances(view.group) else None
    # A loss from the fullest zone adds nothing to an imbalance that is there already.
    if found is None or not any(member.availability_zone in found.short_zones for member in members):
        return ""
    return f"without {wording.names(sorted(ids(members)))}, {_consequence(view, found)}. {_suspend_first(view)}"


def harm_of_removing_nodes(view: GroupView, names: Collection[str]) -> str:
    """An autoscaler removes an empty node with a decrement. Nodes that are cordoned already may go too, or may stay."""
    named = {instance for instance, node in view.cluster.nodes.items() if node.name in names}
    cordoned = {instance for instance, node in view.cluster.nodes.items() if node.spec.unschedulable}
    for going in (named | cordoned, named):
        members = [member for member in view.group.members_counted if member.instance_id in going]
        if harm := harm_of_leaving(view, members, view.group.desired_capacity - capacity_of(members)):
            return harm
    return ""


def harm_of_unprotecting(view: GroupView, members: Sequence[Member]) -> str:
    """Protection also keeps rebalancing away, and what stays protected can leave the zones uneven after a scale-in."""
    exposed = tuple(
        structs.replace(each, protected_from_scale_in=False) if each in members else each
        for each in view.group.instances
    )
    group = structs.replace(view.group, instances=exposed)
    found = imbalance(group, group.desired_capacity) if rebalances(group) else None
    return f"without that protection, {_consequence(view, found)}. {_suspend_first(view)}" if found else ""


def harm_of_resuming(view: GroupView, process: str) -> str:
    group = view.group
    if process not in REBALANCING_PROCESSES or not rebalances(group, resumed=process):
        return ""
    found = imbalance(group, group.desired_capacity)
    if found is None:
        return ""
    instead = "Drain and end those instances yourself first" if process == "AZRebalance" else _suspend_first(view)
    return f"with {process} resumed, {_consequence(view, found)}. {instead}"


def rebalancing_risk(view: GroupView | None) -> str:
    """For the card of a fix after which Cluster Autoscaler chooses what goes, and when."""
    if view is None or not rebalances(view.group):
        return ""
    return (
        " If a removal leaves the group's zones uneven, AZRebalance ends other nodes, whatever they run."
        " Suspending that process prevents it."
    )


def _consequence(view: GroupView, found: Imbalance) -> str:
    spread = wording.names([f"{count} in {zone}" for zone, count in found.capacity.items()], 6)
    exposed = wording.names(ids(found.exposed))
    choice = exposed if len(found.exposed) == 1 else f"one or more of {exposed}"
    return f"{view.group.name} would have {spread}, so AZRebalance would end {choice} while in service"


def _suspend_first(view: GroupView) -> str:
    parameters = {"AutoScalingGroupName": view.group.name, "ScalingProcesses": ["AZRebalance"]}
    command = wording.aimed(wording.aws("autoscaling", "SuspendProcesses", parameters), "", view.group.region)
    return f"Suspend that process first ({command}) and ask again"
