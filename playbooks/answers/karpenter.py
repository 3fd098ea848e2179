"""The answer for a NodePool or a NodeClaim."""

from dataclasses import replace

from playbooks import wording
from playbooks.answers.links import links_above, links_below, marked
from playbooks.answers.node import explain_node, of_many
from playbooks.answers.weighing import ranked, weighed
from playbooks.karpenter.launching import of_claim, of_pool
from playbooks.model.cluster import Node
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.kinds import Ref
from playbooks.model.report import Link, Report, Verdict
from playbooks.model.unread import Gone, Unread, or_empty
from playbooks.model.world import World
from playbooks.views.node.view import NodeView


def explain_pool(world: World, target: Ref) -> Report:
    pools, nodes = world.node_pools(), world.nodes()
    pool = next((each for each in or_empty(pools) if each.name == target.name), None)
    if pool is None:
        raise Gone(target, pools if isinstance(pools, Unread) else None)
    views = [NodeView(world, node) for node in or_empty(nodes) if node.metadata.labels.get(POOL_LABEL) == pool.name]
    name = f"NodePool {pool.name}"
    of_nodes, tally = of_many(name, views)
    found = ranked([*of_pool(world, pool), *of_nodes])
    counted = pool.status.resources.get("nodes")
    if views or isinstance(nodes, Unread) or (counted and counted.milli):
        otherwise = Verdict.UNKNOWN, f"Can't tell what holds {name}: not enough of its nodes was read."
    else:
        otherwise = Verdict.FINE, f"{name} is fine: it has no nodes."
    links = [*links_above(views), Link("nodes", wording.plural(len(views), "node")), *links_below(views)]
    return weighed(
        world, target, found, otherwise, [tally] if views else [], chain=marked(links, found) if views else []
    )


def explain_claim(world: World, target: Ref) -> Report:
    claims = world.node_claims()
    claim = next((each for each in or_empty(claims) if each.name == target.name), None)
    if claim is None:
        raise Gone(target, claims if isinstance(claims, Unread) else None)
    node = world.node(claim.status.node_name) if claim.status.node_name else None
    if isinstance(node, Node):
        return replace(explain_node(NodeView(world, node)), target=target)
    is_going = claim.metadata.deletion_timestamp is not None and node is None
    otherwise = (
        (Verdict.WAITING, f"NodeClaim {claim.name} has no node any more, and waits for its instance to terminate.")
        if is_going
        else (Verdict.UNKNOWN, f"Can't tell what holds NodeClaim {claim.name}: its node wasn't read.")
    )
    return weighed(world, target, of_claim(world, claim), otherwise)
