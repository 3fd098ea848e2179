"""What a fix concerns, for the approval rules and for running plans in turn."""

from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.fixes.kinds.pdb_budgets import AllowOne, CoverWithBudget, nodes_covered
from playbooks.fixes.kinds.workload_allow_eviction import MarkTemplate
from playbooks.fixes.removal import all_nodes, nodes_running
from playbooks.model import Gone, Pod, Ref, Unread, World, kinds
from playbooks.model.fix import Fix, NodesEmptied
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
    if needs_groups and isinstance(fix.request.edit, MarkTemplate | AllowOne | CoverWithBudget):
        found |= {Ref(target.cluster, kinds.NODE.name, "", name) for name in _nodes_of(world, target)}
    if needs_groups and isinstance(fix.request.edit, SetFlag) and not fix.is_reversible:
        found |= {view.ref for view in all_nodes(world)}
    for node in {ref.name for ref in found if ref.kind == kinds.NODE.name}:
        group = _node(world, node).group_read
        if isinstance(group, GroupView):
            found.add(group.ref)
        elif isinstance(group, Unread) and group.is_failure and needs_groups:
            raise Gone(f"the group of node/{node}, which may be protected,", group)
    return tuple(sorted(found))


def _is_of_a_workload(target: Ref) -> bool:
    return bool(target.namespace) and target.kind not in (kinds.POD.name, kinds.BUDGET.name)


def _nodes_of(world: World, target: Ref) -> set[str]:
    if target.kind == kinds.BUDGET.name:
        return nodes_covered(world, target)
    return nodes_running(world, target)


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
