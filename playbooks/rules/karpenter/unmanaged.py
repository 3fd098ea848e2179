from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.node.view import NodeView


@rule(
    "karpenter.unmanaged",
    applies_to=scopes.UNDER_KARPENTER,
    rank=Rank.KEPT_BY_CONTROLLER,
    supersedes=[hides("karpenter.timer", "karpenter.no-cheaper")],
)
def unmanaged(view: NodeView) -> Iterator[Found]:
    """The node has no NodeClaim, so Karpenter never disrupts it. Or it lacks the label of its instance type, capacity
    type or zone, so that it has no price and goes only once it is empty.
    """
    node = view.karpenter
    if node.lacks_claim:
        yield Found(Role.HOLDS, {"missing": []})
    elif node.missing_labels and not node.is_empty and node.is_initialized:
        yield Found(Role.HOLDS, {"missing": node.missing_labels})
