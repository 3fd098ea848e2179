from collections.abc import Iterator

from playbooks.fixes.kinds.node_annotate import UnmarkNode
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.node import remedies
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import workload_of_pod


@rule(
    "karpenter.do-not-disrupt",
    applies_to=scopes.UNDER_KARPENTER | scopes.LEAVING_UNDER_KARPENTER,
    rank=Rank.KEPT_BY_CONTROLLER + 4,
)
def do_not_disrupt(view: NodeView) -> Iterator[Found]:
    """The node, or a pod on it, has opted out of disruption. From Karpenter 1.12 a pod may do so for a set time."""
    if view.karpenter.surplus is None:  # a static pool doesn't look at the node's own mark
        yield from _of_the_node(view)
    for pod, until in view.karpenter.opt_outs:
        if view.is_leaving and pod not in view.awaited:
            continue
        facts, ref = {"pod": pod.path, "value": pod.metadata.annotations[DO_NOT_DISRUPT]}, view.world.ref(pod)
        facts["workload"] = str(workload_of_pod(view.world, pod) or "")
        if until is None:
            yield Found(Role.HOLDS, facts, subject=ref, edits=remedies.for_opt_out(view, pod))
        elif until > view.world.now:
            yield Found(Role.WAITS, facts, subject=ref, ends_at=until)


@do_not_disrupt.also(scopes.DRIFTED_NODE)
def against_drift(view: NodeView) -> Iterator[Found]:
    """With a grace period, a pod's opt-out only delays its own eviction. The node's still prevents the start."""
    return iter(do_not_disrupt(view)) if view.karpenter.grace_period is None else _of_the_node(view)


def _of_the_node(view: NodeView) -> Iterator[Found]:
    if view.node.metadata.annotations.get(DO_NOT_DISRUPT) == "true" and not view.is_leaving:
        yield Found(Role.HOLDS, {"pod": None, "value": "true"}, edits=[UnmarkNode(DO_NOT_DISRUPT)])
