from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.model.karpenter import POOL_LABEL, NodePool
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.node.view import NodeView


@rule(
    "karpenter.policy",
    applies_to=scopes.UNDER_KARPENTER,
    rank=Rank.REMOVAL_BLOCKER,
    supersedes=[hides("karpenter.timer")],
)
def policy(view: NodeView) -> Iterator[Found]:
    """The node's NodePool removes only empty nodes, never consolidates, is static, or is gone."""
    pool, name = view.pool, view.labels[POOL_LABEL]
    facts = {"pool": name, "pods": [pod.path for pod in view.work]}
    if pool is None and not view.world.is_partial:
        yield Found(Role.HOLDS, facts | {"cause": "missing"})
    if not isinstance(pool, NodePool):
        said = next((e.message for e in reversed(view.events) if "consolidation disabled" in e.message), None)
        yield from [Found(Role.HOLDS, facts | {"cause": "said", "said": said})] if said else ()
        return
    ref, settings = view.world.ref(pool), pool.spec.disruption
    commands = [wording.kubectl("edit", ref)]
    if pool.spec.replicas is not None:
        yield Found(Role.EXPLAINS, facts | {"cause": "static", "replicas": pool.spec.replicas}, subject=ref)
    elif settings.consolidate_after == "Never":
        yield Found(Role.HOLDS, facts | {"cause": "never"}, subject=ref, commands=commands)
    elif settings.consolidation_policy == "WhenEmpty" and view.work:
        edits = [DrainNodes((view.node.name,))]
        yield Found(Role.HOLDS, facts | {"cause": "empty"}, subject=ref, edits=edits, commands=commands)
