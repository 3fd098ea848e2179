from collections.abc import Iterator

from playbooks.model import or_empty
from playbooks.model.secrets import redact
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.autoscaler.options import CLUSTER_LIMITS
from playbooks.views.node.view import NodeView


@rule("node.cluster-minimum", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.KEPT_BY_CONTROLLER + 2)
def cluster_minimum(view: NodeView) -> Iterator[Found]:
    """Without this node, the cluster would have less than `--cores-total` or `--memory-total` demands."""
    for flag, (resource, unit) in CLUSTER_LIMITS.items():
        written = view.options.flags.text(flag)
        least = written.partition(":")[0]
        if least.isdecimal() and int(least):
            others = (node for node in or_empty(view.world.nodes()) if node.name != view.node.name)
            left = sum(node.capacity_of(resource) for node in others) / unit
            if left < int(least):
                yield Found(Role.HOLDS, {"flag": f"--{flag}={redact(written)}", "left": left})
