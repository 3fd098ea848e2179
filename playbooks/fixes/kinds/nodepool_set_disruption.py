"""Changes when Karpenter may consolidate a NodePool's nodes."""

from msgspec.structs import replace

from playbooks.controllers.karpenter import budgets as reasons
from playbooks.fixes import AnyTarget, Draft, Effect, FixKind, Refused, StoredEdit, Undoable, builds, may
from playbooks.fixes.patches import patch_of
from playbooks.model import kinds, or_empty
from playbooks.model.fix import Fix, FixRequest, Removal
from playbooks.model.karpenter import Budget, Disruption, NodePool
from playbooks.model.kinds import Ref
from playbooks.model.steps import Change
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.views.karpenter.node import KarpenterNode
from playbooks.views.karpenter.supposed import consolidated, with_disruption

UNDERUTILIZED = "WhenEmptyOrUnderutilized"
_PATH = ("spec", "disruption")


def _removal(world: World, fix: Fix) -> Removal:
    assert isinstance(fix.request.edit, SetDisruption)
    pool = _pool(world, fix.request.target)
    supposed = with_disruption(world, pool, _changed(pool.spec.disruption, fix.request.edit))
    return Removal(instances=len(consolidated(supposed, pool.name)))


KIND = FixKind(
    name="nodepool.set-disruption",
    does="It lets a NodePool consolidate underused nodes, replaces a `consolidateAfter` of `Never` with 5 minutes, or "
    "raises a budget of 0 nodes that never ends to 1. The nodes that the replay says will go count against the cap.",
    never="It never changes a static pool, or a freeze that ends by its schedule.",
    undoable=Undoable.YES,
    removes=_removal,
    needs=may("patch", kinds.NODE_POOL),
)


class SetDisruption(StoredEdit, frozen=True, tag="set-disruption"):
    policy: str = ""  # what is empty stays as it is
    after: str = ""
    opened_budgets: tuple[int, ...] = ()  # by their places; each then allows one node

    def includes(self, other: "SetDisruption") -> bool:
        has_settings = other.policy in ("", self.policy) and other.after in ("", self.after)
        return has_settings and set(other.opened_budgets) <= set(self.opened_budgets)


def opening(node: KarpenterNode, *, is_empty: bool) -> FixRequest | None:
    """All that its pool would have to change for this node to go, with or without pods on it."""
    if not isinstance(node.pool, NodePool) or node.pool.is_static:
        return None
    reason = reasons.EMPTY if is_empty else reasons.UNDERUTILIZED
    settings, allowance = node.pool.spec.disruption, node.allowance(reason)
    zeros = (at for at, each in enumerate(settings.budgets) if _is_zero(each) and reason in (each.reasons or [reason]))
    closed = [] if allowance.opens_at else list(zeros)
    # Beside a budget that is always 0, one with a schedule is a freeze that someone still wants.
    lasting = [at for at in closed if not settings.budgets[at].schedule] or closed
    edit = SetDisruption(
        UNDERUTILIZED if settings.consolidation_policy == "WhenEmpty" and not is_empty else "",
        "5m" if settings.consolidate_after == "Never" else "",
        tuple(lasting),
    )
    return None if edit == SetDisruption() else FixRequest(node.world.ref(node.pool), edit)


@builds(SetDisruption, on=AnyTarget)
def set_disruption(asked: AnyTarget, edit: SetDisruption) -> Draft:
    world, target = asked
    pool = _pool(world, target)
    before = pool.spec.disruption
    if pool.is_static:
        raise Refused(f"{target} is static, so it isn't consolidated")
    # An earlier step of the same plan may have opened one already.
    ours = {at for at, each in enumerate(before.budgets) if _is_zero(each) or each.nodes == "1"}
    if not ours.issuperset(edit.opened_budgets):
        raise Refused(f"the budgets of {target} have changed")
    after = _changed(before, edit)
    if after == before:
        raise Refused(f"{target} has these settings already")
    changes = [
        Change((*_PATH, "consolidationPolicy"), before.consolidation_policy, after.consolidation_policy),
        Change((*_PATH, "consolidateAfter"), before.consolidate_after, after.consolidate_after),
        *(Change((*_PATH, "budgets", at, "nodes"), before.budgets[at].nodes, "1") for at in edit.opened_budgets),
    ]
    patch = patch_of(world, pool, *(each for each in changes if each.before != each.after))
    what = "empty nodes" if after.consolidation_policy == "WhenEmpty" else "nodes whose pods fit elsewhere"
    return Draft(
        KIND,
        f"Let NodePool {pool.name} consolidate",
        Effect(f"Karpenter removes {what}, once they have been quiet for {after.consolidate_after}."),
        "From now on, pods on any of its nodes may be restarted elsewhere. Undo brings no node back.",
        (patch,),
        pool,
    )


def _is_zero(budget: Budget) -> bool:
    return str(budget.nodes) in ("0", "0%")


def _changed(before: Disruption, edit: SetDisruption) -> Disruption:
    budgets = (replace(e, nodes="1") if at in edit.opened_budgets else e for at, e in enumerate(before.budgets))
    policy, after = edit.policy or before.consolidation_policy, edit.after or before.consolidate_after
    return Disruption(consolidation_policy=policy, consolidate_after=after, budgets=tuple(budgets))


def _pool(world: World, ref: Ref) -> NodePool:
    pools = world.node_pools()
    if found := next((each for each in or_empty(pools) if each.name == ref.name), None):
        return found
    raise Gone(ref, pools if isinstance(pools, Unread) else None)
