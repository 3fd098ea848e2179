from collections.abc import Iterator

from playbooks import wording
from playbooks.model.edits import DrainNodes
from playbooks.model.karpenter import POOL_LABEL, NodePool
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.views.node.view import NodeView

CODE = "karpenter.policy"


def policy(view: NodeView) -> Iterator[Finding]:
    """Its NodePool doesn't consolidate such a node, or is gone."""
    pool, name = view.pool, view.labels[POOL_LABEL]
    facts = {"pool": name, "pods": [pod.path for pod in view.work]}
    if pool is None and not view.world.is_partial:
        yield finding(view, CODE, Role.HOLDS, facts | {"cause": "missing"})
    if not isinstance(pool, NodePool):
        said = next((e.message for e in reversed(view.events) if "consolidation disabled" in e.message), None)
        yield from [finding(view, CODE, Role.HOLDS, facts | {"cause": "said", "said": said})] if said else ()
        return
    ref, settings = view.world.ref(pool), pool.spec.disruption
    commands = [wording.kubectl("edit", ref)]
    if pool.spec.replicas is not None:
        yield finding(
            view, CODE, Role.EXPLAINS, facts | {"cause": "static", "replicas": pool.spec.replicas}, subject=ref
        )
    elif settings.consolidate_after == "Never":
        yield finding(view, CODE, Role.HOLDS, facts | {"cause": "never"}, subject=ref, commands=commands)
    elif settings.consolidation_policy == "WhenEmpty" and view.work:
        edits = [DrainNodes((view.node.name,))]
        yield finding(view, CODE, Role.HOLDS, facts | {"cause": "empty"}, subject=ref, edits=edits, commands=commands)
