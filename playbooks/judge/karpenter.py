"""The answer for a NodePool or a NodeClaim."""

from dataclasses import replace
from datetime import timedelta
from itertools import islice

from playbooks import wording
from playbooks.judge.chain import links_above, links_below
from playbooks.judge.node import explain_node, of_many
from playbooks.judge.report import Answer, report, unknown
from playbooks.judge.running import run
from playbooks.model import Gone, Node, Pod, Ref, Unread, World, or_empty
from playbooks.model.karpenter import POOL_LABEL, NodePool
from playbooks.model.report import Finding, Link, Report, Verdict
from playbooks.rules import scopes
from playbooks.views.karpenter.launches import ClaimView, PoolView
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView

MOST_CLAIMS = 3
MOST_PENDING = 50
LONGEST_TERMINATION = timedelta(minutes=30)


def explain_pool(world: World, target: Ref) -> Report:
    pools, nodes = world.node_pools(), world.nodes()
    pool = next((each for each in or_empty(pools) if each.name == target.name), None)
    if pool is None:
        raise Gone(target, pools if isinstance(pools, Unread) else None)
    views = [NodeView(world, node) for node in or_empty(nodes) if node.metadata.labels.get(POOL_LABEL) == pool.name]
    name = f"NodePool {pool.name}"
    of_nodes, tally = of_many(name, views)
    found = [*pool_findings(PoolView(world, pool, _waiting_for(world, pool))), *of_nodes]
    counted = pool.status.resources.get("nodes")
    if views or isinstance(nodes, Unread) or (counted and counted.milli):
        otherwise = unknown(f"Can't tell what holds {name}: not enough of its nodes was read.")
    else:
        otherwise = Answer(Verdict.FINE, f"{name} is fine: it has no nodes.")
    if not views:
        return report(world, target, found, otherwise)
    links = [*links_above(views), Link("nodes", wording.plural(len(views), "node")), *links_below(views)]
    return report(
        world, target, found, otherwise, parts=[view.node.name for view in views], overview=[tally], links=links
    )


def _waiting_for(world: World, pool: NodePool) -> Pod | None:
    """A pending pod that only this pool could take."""
    pending = (PodView(world, pod) for pod in or_empty(world.pods_on("")) if pod.is_live and pod.is_work)
    own = (each for each in islice(pending, MOST_PENDING) if [e.pool.name for e in each.pools if e.fits] == [pool.name])
    return next((each.pod for each in own if not each.is_new and not each.usable_groups), None)


def pool_findings(view: PoolView) -> list[Finding]:
    of_claims = [each for claim in view.starting for each in run(scopes.NODE_CLAIM, claim)]
    return [*of_claims[:MOST_CLAIMS], *run(scopes.NODE_POOL, view)]


def explain_claim(world: World, target: Ref) -> Report:
    claims = world.node_claims()
    claim = next((each for each in or_empty(claims) if each.name == target.name), None)
    if claim is None:
        raise Gone(target, claims if isinstance(claims, Unread) else None)
    node = world.node(claim.status.node_name) if claim.status.node_name else None
    if isinstance(node, Node):
        return replace(explain_node(NodeView(world, node)), target=target)
    otherwise = unknown(f"Can't tell what holds NodeClaim {claim.name}: its node wasn't read.")
    if claim.metadata.deletion_timestamp and node is None:
        going = f"NodeClaim {claim.name} has no node any more, and waits for its instance to terminate."
        since = wording.moment(claim.metadata.deletion_timestamp, world.now)
        stuck = f"NodeClaim {claim.name} has had no node, and a finalizer that Karpenter hasn't lifted, since {since}."
        is_late = world.now - claim.metadata.deletion_timestamp > LONGEST_TERMINATION
        otherwise = Answer(Verdict.HELD, stuck) if is_late else Answer(Verdict.WAITING, going)
    view = ClaimView(world, claim)
    return report(world, target, run(scopes.NODE_CLAIM, view) if view.is_starting else [], otherwise)
