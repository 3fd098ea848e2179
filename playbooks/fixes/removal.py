"""Ways to count what a fix may remove, for the removal cap. Each raises Gone where it can't count."""

from collections.abc import Callable
from typing import Any

from playbooks.model import Gone, Group, Unread, World
from playbooks.model.aws.groups import LEAVING
from playbooks.model.fix import Fix, KedaResumed, Removal, ReplicasAtMost
from playbooks.model.kinds import Ref
from playbooks.model.steps import DeletePod, EvictPod, InstanceCall
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView


def nothing(_world: World, _fix: Fix) -> Removal:
    return Removal()


def one_node(_world: World, _fix: Fix) -> Removal:
    return Removal(instances=1)


def pods(world: World, fix: Fix) -> Removal:
    """The replicas above the count that the fix leads to, or else the pods that its steps name."""
    goal = fix.effect.done_when
    if not isinstance(goal, ReplicasAtMost | KedaResumed):
        return Removal(pods=sum(isinstance(step, DeletePod | EvictPod) for step in fix.steps))
    view = WorkloadView(world, fix.request.target)
    if view.workload is None:
        raise Gone(view.workload_ref, next(iter(world.unread), None))
    floor = view.scaled_object.lowest_count if view.scaled_object else 0
    if isinstance(goal, ReplicasAtMost):
        floor = goal.replicas
    return Removal(pods=max(0, max(view.workload.spec.replicas or 0, view.workload.running or 0) - floor))


def nodes_of_workload(world: World, fix: Fix) -> Removal:
    return Removal(instances=len(nodes_running(world, fix.request.target)))


def nodes_running(world: World, workload: Ref) -> set[str]:
    view = WorkloadView(world, workload)
    if view.pods is None:
        raise Gone(f"the pods of {view.workload_ref}", next(iter(world.unread), None))
    return {pod.spec.node_name for pod in view.own_pods} - {""}


def named_instances(_world: World, fix: Fix) -> Removal:
    calls = (step for step in fix.steps if isinstance(step, InstanceCall))
    return Removal(instances=len({step.ref for step in calls if step.ends_instance and step.state not in LEAVING}))


def of_group(units: Callable[[Group, Any], int]) -> Callable[[World, Fix], Removal]:
    """`units` gives the capacity that may go after an edit that can't be undone. An instance is one unit or more."""

    def count(world: World, fix: Fix) -> Removal:
        if fix.is_reversible:
            return Removal()
        group = GroupView.named(world, fix.request.target.name).group
        return Removal(instances=min(len(group.instances), max(0, units(group, fix.request.edit))))

    return count


def all_nodes(world: World) -> list[NodeView]:
    nodes = world.nodes()
    if isinstance(nodes, Unread):
        raise Gone("the list of nodes", nodes)
    return [NodeView(world, node) for node in nodes]
