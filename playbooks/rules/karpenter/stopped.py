from collections.abc import Iterator
from datetime import timedelta

from playbooks import wording
from playbooks.model import or_empty
from playbooks.model.karpenter import NodeClaim, NodePool
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView

LAUNCHES_WITHIN = timedelta(minutes=5)


@rule(
    "karpenter.stopped",
    applies_to=scopes.UNDER_KARPENTER | scopes.DRIFTED_NODE,
    rank=Rank.CONTROLLER_STOPPED + 5,
    supersedes=[hides("karpenter.timer", when=Role.HOLDS)],
)
def stopped(view: NodeView) -> Iterator[Found]:
    """Karpenter disrupts no node at all while any NodeClaim has no instance, which is a wait for 5 minutes unless the
    launch fails. While no NodePool is Ready, it removes only empty nodes.
    """
    world, node = view.world, view.karpenter
    claims = or_empty(world.node_claims())
    unlaunched = world.derived("unlaunched", lambda: [each for each in claims if not each.is_launched])
    for claim in [each for each in unlaunched if each.spec.is_auto_modes == node.is_auto_modes][:1]:
        yield _out_of_sync(view, claim)
    pools = [
        each for each in or_empty(world.node_pools()) if each.spec.template.spec.is_auto_modes == node.is_auto_modes
    ]
    dynamic = [each for each in pools if not each.is_static]
    if not node.is_empty and node.pool in dynamic and all(each.status.condition("Ready").is_false for each in dynamic):
        assert isinstance(node.pool, NodePool)
        failing = (each for each in node.pool.status.conditions if each.is_false and each.type != "Ready")
        said = "; ".join(f"{each.type}: {each.message or each.reason}" for each in failing)
        ref = world.ref(node.pool)
        facts = {"claim": None, "pool": node.pool.name, "said": said or node.pool.status.condition("Ready").message}
        yield Found(Role.HOLDS, facts, subject=ref, commands=[wording.kubectl("describe", ref)])


def _out_of_sync(view: NodeView | PodView, claim: NodeClaim) -> Found:
    launched, created, ref = (
        claim.status.condition("Launched"),
        claim.metadata.creation_timestamp,
        view.world.ref(claim),
    )
    error = launched.message if launched.reason not in ("", "AwaitingReconciliation") else ""
    facts, due = (
        {"claim": claim.name, "pool": claim.pool, "said": error},
        created + LAUNCHES_WITHIN if created else None,
    )
    if due and due > view.world.now and not error:
        return Found(Role.WAITS, facts, subject=ref, ends_at=due)
    return Found(Role.HOLDS, facts, subject=ref, commands=[wording.kubectl("describe", ref)])


@stopped.also(scopes.POD_WITHOUT_POOL)
def for_a_pod(view: PodView) -> Iterator[Found]:
    """It launches nothing either, whichever pool that claim is of."""
    unlaunched = (each for each in or_empty(view.world.node_claims()) if not each.is_launched)
    if any(each.fits for each in view.pools):
        found = (_out_of_sync(view, each) for each in unlaunched if each.spec.is_auto_modes == view.is_auto_modes)
        yield from [each for each in found if each.role is Role.HOLDS][:1]
