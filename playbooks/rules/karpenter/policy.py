from collections.abc import Iterator, Mapping

from playbooks import wording
from playbooks.controllers.karpenter.consolidation import BALANCED_FROM, Move, balanced_score
from playbooks.controllers.karpenter.pods import disruption_cost
from playbooks.controllers.karpenter.sizes import cpus_of
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.model import kinds
from playbooks.model.fix import Edit, FixRequest
from playbooks.model.karpenter import INSTANCE_TYPE, POOL_LABEL, NodePool
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.rules.node import remedies
from playbooks.rules.node.no_room import MOSTLY_IDLE
from playbooks.views.manifest import Manifest
from playbooks.views.node.view import NodeView
from playbooks.views.workload.deployers import editable

PRICES_DIFFER_BY = 1.5  # between families, for a vCPU


@rule(
    "karpenter.policy",
    applies_to=scopes.UNDER_KARPENTER,
    rank=Rank.REMOVAL_BLOCKER,
    supersedes=[hides("karpenter.timer")],
)
def policy(view: NodeView) -> Iterator[Found]:
    """The node's NodePool removes only empty nodes, never consolidates, is static, or is gone. Or its policy is
    `Balanced`, and the move saves too little for the disruption that it causes.
    """
    node = view.karpenter
    pool, facts = node.pool, {"pool": view.labels[POOL_LABEL], "pods": [pod.path for pod in node.reschedulable]}
    if pool is None and not view.world.is_partial:
        yield Found(Role.HOLDS, facts | {"cause": "missing"})
    if not isinstance(pool, NodePool):
        said = next((e.message for e in reversed(view.events) if "consolidation disabled" in e.message), None)
        yield from [Found(Role.HOLDS, facts | {"cause": "said", "said": said})] if said else ()
        return
    ref, settings = view.world.ref(pool), pool.spec.disruption
    commands = [wording.kubectl("edit", ref)]
    if pool.is_static:
        yield _static(view, pool, facts)
    elif settings.consolidate_after == "Never":
        yield Found(
            Role.HOLDS, facts | {"cause": "never"}, subject=ref, edits=remedies.for_pool(view), commands=commands
        )
    elif settings.consolidation_policy == "WhenEmpty" and not node.is_empty:
        edits: list[Edit | FixRequest] = [*remedies.for_pool(view), DrainNodes((view.node.name,))]
        yield Found(Role.HOLDS, facts | {"cause": "empty"}, subject=ref, edits=edits, commands=commands)
    elif settings.consolidation_policy == "Balanced" and not node.is_empty and isinstance(view.move, Move):
        yield from _not_worth_it(view, view.move, facts)


def _static(view: NodeView, pool: NodePool, facts: Mapping[str, object]) -> Found:
    surplus = view.karpenter.surplus
    told = {**facts, "cause": "static", "replicas": pool.spec.replicas, "surplus": surplus.going if surplus else 0}
    return Found(Role.WAITS if surplus else Role.EXPLAINS, told, subject=view.world.ref(pool))


def _not_worth_it(view: NodeView, move: Move, facts: Mapping[str, object]) -> Iterator[Found]:
    """Within one family the price follows the vCPUs. Across families that is an estimate."""
    node, members = view.karpenter, view.karpenter.siblings
    if not move.is_possible or not members:
        return
    price, disruption = view.node.capacity_of("cpu") / 1000, disruption_cost(node.reschedulable)
    pool_price = sum(each.node.capacity_of("cpu") for each in members) / 1000
    pool_disruption = sum(disruption_cost(each.reschedulable) for each in members)
    saved = price - (cpus_of(move.swap.replacement) or 0) / max(1, len(move.partners))
    score = balanced_score(saved, pool_price, disruption, pool_disruption)
    is_exact = len({each.labels.get(INSTANCE_TYPE, "").partition(".")[0] for each in members}) == 1
    margin = 1 if is_exact else PRICES_DIFFER_BY
    if score >= BALANCED_FROM * margin:
        return
    role = Role.HOLDS if view.utilization.own_share <= MOSTLY_IDLE else Role.EXPLAINS
    shares = {"saves": round(100 * saved / pool_price), "disrupts": round(100 * disruption / pool_disruption)}
    told = {**facts, **shares, "cause": "balanced", "score": score, "is_exact": is_exact}
    yield Found(role if score < BALANCED_FROM / margin else Role.UNCLEAR, told)


@policy.also(scopes.MANIFEST, template="karpenter/policy_written.jinja")
def as_written(manifest: Manifest) -> Iterator[Found]:
    """Some pools are meant never to shrink, so it is a warning."""
    pool = editable(manifest.world, manifest.ref) if manifest.ref.kind == kinds.NODE_POOL.name else None
    if isinstance(pool, NodePool) and not pool.is_static and pool.spec.disruption.consolidate_after == "Never":
        yield Found(
            Role.NOTE, {"setting": "consolidateAfter is Never", "at": ("spec", "disruption", "consolidateAfter")}
        )
