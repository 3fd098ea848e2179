from collections.abc import Iterator

from playbooks.model import Node, or_empty
from playbooks.model.secrets import redact
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.node.view import NodeView

# Each flag's resource, and its unit in thousandths.
_LIMITS = {"cores-total": ("cpu", 1000), "memory-total": ("memory", 1000 * 2**30)}


@rule("node.cluster-minimum", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.KEPT_BY_CONTROLLER + 2)
def cluster_minimum(view: NodeView) -> Iterator[Found]:
    """Without this node, the cluster would have less than `--cores-total` or `--memory-total` demands."""
    for flag, (resource, unit) in _LIMITS.items():
        written = view.options.flags.text(flag)
        least = written.partition(":")[0]
        if least.isdecimal() and int(least):
            others = (node for node in or_empty(view.world.nodes()) if node.name != view.node.name)
            left = sum(_capacity(node, resource) for node in others) / unit
            if left < int(least):
                yield Found(Role.HOLDS, {"flag": f"--{flag}={redact(written)}", "left": left})


def _capacity(node: Node, resource: str) -> int:
    found = node.status.capacity.get(resource) or node.status.allocatable.get(resource)
    return found.milli if found else 0
