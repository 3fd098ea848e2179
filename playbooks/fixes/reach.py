"""How far a fix reaches: what it concerns, and the most that it or a controller may then remove."""

from playbooks.fleet.node_view import NodeView
from playbooks.fleet.options import DEFAULT_THRESHOLD
from playbooks.fleet.view import GroupView
from playbooks.model import edits, kinds
from playbooks.model.fix import Fix, NodesEmptied, Removal, ReplicasAtMost
from playbooks.model.kinds import Ref
from playbooks.model.steps import DeletePod, EvictPod, InstanceCall
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.situation.situation import Situation


def subjects_of(world: World, fix: Fix, *, needs_groups: bool) -> tuple[Ref, ...]:
    """What it writes to, and the workloads and groups behind that. Raises Gone if what is needed is unread."""
    target, goal = fix.request.target, fix.effect.done_when
    found = {target, *(step.ref for step in fix.steps)}
    if _is_of_a_workload(target):
        found.add(Situation(world, target).workload_ref)
    for owner in goal.owners if isinstance(goal, NodesEmptied) else ():
        found |= {owner, *_controller_of(world, owner)}
    for node in {ref.name for ref in found if ref.kind == kinds.NODE.name}:
        group = _node(world, node).group_read
        if isinstance(group, GroupView):
            found.add(group.ref)
        elif isinstance(group, Unread) and needs_groups:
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
    if not isinstance(goal, ReplicasAtMost):
        return sum(isinstance(step, DeletePod | EvictPod) for step in fix.steps)
    workload = Situation(world, target).workload
    return max(0, max(workload.spec.replicas or 0, workload.running or 0) - goal.replicas) if workload else 0


def _instances(world: World, fix: Fix) -> int:
    edit = fix.request.edit
    if ended := {step.ref for step in fix.steps if isinstance(step, InstanceCall) and step.ends_instance}:
        return len(ended)
    if fix.is_reversible:
        return 0
    match edit:
        case edits.DrainNodes(nodes):
            return len(nodes)
        case edits.UnmarkNode() | edits.AllowEviction():
            return 1
        case edits.SetFlag():
            return _idle_nodes(world)
        case edits.ResumeProcess() | edits.SetCapacity() | edits.TagGroup():
            return _of_group(GroupView.named(world, fix.request.target.name), edit)
    return 0


def _of_group(view: GroupView, edit: edits.Edit) -> int:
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


def _idle_nodes(world: World) -> int:
    nodes = world.nodes()
    if isinstance(nodes, Unread):
        raise Gone("the list of nodes", nodes)
    return sum(NodeView(world, node).utilization.own_share <= DEFAULT_THRESHOLD for node in nodes)
