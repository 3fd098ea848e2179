"""Hands a target to the answer for its kind."""

from collections.abc import Callable

from playbooks.judge.group import explain_group
from playbooks.judge.karpenter import explain_claim, explain_pool
from playbooks.judge.node import explain_node
from playbooks.judge.pod import explain_pod
from playbooks.judge.workload import explain_workload
from playbooks.model import Gone, Ref, World, kinds
from playbooks.model.report import Report
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView


def explain(world: World, target: Ref) -> Report:
    answer = _BY_KIND.get(target.kind)
    return answer(world, target) if answer else explain_workload(world, target, follows_nodes=True)


def _instance(world: World, target: Ref) -> Report:
    name = world.account.group_name_of(target.name)
    if not isinstance(name, str):
        raise Gone(target.name, name)
    return explain_group(GroupView.named(world, name), target)


_BY_KIND: dict[str, Callable[[World, Ref], Report]] = {
    kinds.GROUP: lambda world, target: explain_group(GroupView.named(world, target.name)),
    kinds.INSTANCE: _instance,
    kinds.NODE.name: lambda world, target: explain_node(NodeView.named(world, target.name)),
    kinds.NODE_POOL.name: explain_pool,
    kinds.NODE_CLAIM.name: explain_claim,
    kinds.POD.name: explain_pod,
}
