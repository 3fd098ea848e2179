from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from playbooks import wording
from playbooks.controllers.karpenter.budgets import DRIFTED, EMPTY, UNDERUTILIZED, Allowance
from playbooks.controllers.karpenter.pods import is_awaited
from playbooks.model import kinds
from playbooks.model.karpenter import NodePool
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.node import remedies
from playbooks.views.karpenter.node import KarpenterNode
from playbooks.views.manifest import Manifest
from playbooks.views.node.view import NodeView
from playbooks.views.workload.deployers import editable

LONGEST_REMOVAL = timedelta(hours=1)


@rule("karpenter.budget", applies_to=scopes.UNDER_KARPENTER, rank=Rank.REMOVAL_BLOCKER + 1)
def budget(view: NodeView) -> Iterator[Found]:
    """The NodePool's tightest active budget for the reason is 0, or is used up by unready and leaving nodes. That is
    a wait if its schedule ends within 8 days, or while those nodes are on their way out.
    """
    pool = view.karpenter.pool
    if isinstance(pool, NodePool) and not pool.is_static:  # a static pool sheds its surplus whatever its budgets say
        for found in _used_up(view.karpenter, view.karpenter.reason):
            yield replace(found, edits=remedies.for_pool(view)) if found.role is Role.HOLDS else found


@budget.also(scopes.DRIFTED_NODE)
def for_drift(view: NodeView) -> Iterator[Found]:
    return _used_up(view.karpenter, DRIFTED)


def _used_up(node: KarpenterNode, reason: str) -> Iterator[Found]:
    pool, allowance = node.pool, node.allowance(reason)
    if not isinstance(pool, NodePool) or allowance.left or (tightest := allowance.tightest) is None:
        return
    using = node.disrupted if allowance.allowed_by(tightest) else []
    facts = {
        "pool": pool.name,
        "nodes": str(tightest.nodes),
        "reason": reason,
        "schedule": f"{tightest.schedule} for {tightest.duration}" if tightest.schedule else None,
        "using": [each.node.name for each in using],
    }
    is_passing = bool(using) and all(map(_is_going, using))
    ref, role = node.world.ref(pool), Role.WAITS if allowance.opens_at or is_passing else Role.HOLDS
    commands = [wording.kubectl("edit", ref)] if role is Role.HOLDS and not using else []
    yield Found(role, facts, subject=ref, commands=commands, ends_at=allowance.opens_at)


def _is_going(node: KarpenterNode) -> bool:
    since, end = node.deleted_at or node.chosen_at, node.forced_end
    if end and end > node.world.now:
        return True
    if node.deleted_at and any(is_awaited(pod, node.world.now) for pod in node.lastingly_blocking_pods):
        return False
    return node.world.now - since <= LONGEST_REMOVAL if since else node.node.is_ready


@budget.also(scopes.MANIFEST, template="karpenter/policy_written.jinja")
def as_written(manifest: Manifest) -> Iterator[Found]:
    pool = editable(manifest.world, manifest.ref) if manifest.ref.kind == kinds.NODE_POOL.name else None
    if isinstance(pool, NodePool) and not pool.is_static:
        allowances = (
            Allowance.of(pool.spec.disruption.budgets, each, 100, 0, manifest.world.now)
            for each in (EMPTY, UNDERUTILIZED)
        )
        if all(each.opens_at is None for each in allowances):
            yield Found(
                Role.NOTE,
                {"setting": "A budget of 0 nodes is always in force", "at": ("spec", "disruption", "budgets")},
            )
