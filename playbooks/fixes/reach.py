"""How far a fix reaches: what it concerns, and the most that it or a controller may then remove."""

from playbooks.model import edits, kinds
from playbooks.model.aws.groups import LEAVING
from playbooks.model.fix import Fix, KedaResumed, NodesEmptied, Removal, ReplicasAtMost
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.steps import DeletePod, EvictPod, InstanceCall
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView


def subjects_of(world: World, fix: Fix, *, needs_groups: bool) -> tuple[Ref, ...]:
    """What it writes to, and the workloads and groups behind that. Raises Gone if what is needed is unread."""
    target, goal = fix.request.target, fix.effect.done_when
    found = {target, *(step.ref for step in fix.steps)}
    if _is_of_a_workload(target):
        found.add(WorkloadView(world, target).workload_ref)
    for owner in goal.owners if isinstance(goal, NodesEmptied) else ():
        found |= {owner, *_controller_of(world, owner)}
    pod = world.pod(target.namespace, target.name) if target.kind == kinds.POD.name else None
    if isinstance(pod, Pod) and pod.spec.node_name:
        found.add(Ref(target.cluster, kinds.NODE.name, "", pod.spec.node_name))
    if needs_groups and isinstance(fix.request.edit, edits.SetFlag) and not fix.is_reversible:
        found |= {view.ref for view in _all_nodes(world)}
    for node in {ref.name for ref in found if ref.kind == kinds.NODE.name}:
        group = _node(world, node).group_read
        if isinstance(group, GroupView):
            found.add(group.ref)
        elif isinstance(group, Unread) and group.is_failure and needs_groups:
            raise Gone(f"the group of node/{node}, which may be protected,", group)
    return tuple(sorted(found))


def removal_by(world: World, fix: Fix) -> Removal:
    """Raises Gone where that can't be counted."""
    return Removal(_instances(world, fix), _pods(world, fix))


def _is_of_a_workload(target: Ref) -> bool:
    return bool(target.namespace) and target.kind != kinds.POD.name


def _controller_of(world: World, owner: Ref) -> list[Ref]:
    is_replica_set = owner.kind == kinds.REPLICA_SET.name
    found = world.workloads_by_name(kinds.REPLICA_SET, owner.namespace).get(owner.name) if is_replica_set else None
    above = found.metadata.controller if found else None
    return [Ref(owner.cluster, above.kind, owner.namespace, above.name)] if above else []


def _node(world: World, name: str) -> NodeView:
    node = world.node(name)
    if node is None or isinstance(node, Unread):
        raise Gone(f"node/{name}", node)
    return NodeView(world, node)


def _pods(world: World, fix: Fix) -> int:
    target, goal = fix.request.target, fix.effect.done_when
    if not isinstance(goal, ReplicasAtMost | KedaResumed):
        return sum(isinstance(step, DeletePod | EvictPod) for step in fix.steps)
    workload_view = WorkloadView(world, target)
    workload, owner = workload_view.workload, workload_view.scaled_object
    if workload is None:
        raise Gone(workload_view.workload_ref, next(iter(world.unread), None))
    floor = goal.replicas if isinstance(goal, ReplicasAtMost) else owner.lowest_count if owner else 0
    return max(0, max(workload.spec.replicas or 0, workload.running or 0) - floor)


def _instances(world: World, fix: Fix) -> int:
    edit = fix.request.edit
    if calls := [step for step in fix.steps if isinstance(step, InstanceCall)]:
        return len({step.ref for step in calls if step.ends_instance and step.state not in LEAVING})
    if fix.is_reversible:
        return 0
    match edit:
        case edits.DrainNodes(nodes):
            return len(nodes)
        case edits.UnmarkNode() | edits.AllowEviction():
            return 1
        case edits.SetFlag(flag, value):
            is_threshold = flag.endswith("utilization-threshold") and value
            threshold = max(DEFAULT_THRESHOLD, float(value or 0)) if is_threshold else DEFAULT_THRESHOLD
            return sum(view.utilization.own_share <= threshold for view in _all_nodes(world))
        case edits.ResumeProcess() | edits.SetCapacity() | edits.TagGroup():
            view = GroupView.named(world, fix.request.target.name)
            return min(len(view.group.instances), _units_of_group(view, edit))  # an instance is one unit or more
    return 0


def _units_of_group(view: GroupView, edit: edits.Edit) -> int:
    group = view.group
    sick = sum(not each.is_healthy and each.counts for each in group.instances)
    match edit:
        case edits.SetCapacity(_, value):
            return max(0, group.capacity - value)
        case edits.ResumeProcess("Terminate"):
            return min(group.capacity, max(0, group.capacity - group.desired_capacity) + sick)
        case edits.ResumeProcess("ReplaceUnhealthy"):
            return sick
        case edits.ResumeProcess("InstanceRefresh"):
            return group.capacity
    return max(0, group.capacity - group.min_size)


def _all_nodes(world: World) -> list[NodeView]:
    nodes = world.nodes()
    if isinstance(nodes, Unread):
        raise Gone("the list of nodes", nodes)
    return [NodeView(world, node) for node in nodes]
