"""Replays Karpenter with a NodePool's disruption settings changed, and says which nodes would go."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from playbooks import wording
from playbooks.fixes.build import build
from playbooks.fixes.kinds.nodepool_set_disruption import SetDisruption
from playbooks.judge.node import first_cause, likely_to_go
from playbooks.model import Gone, Ref, Unread, World, or_empty
from playbooks.model.fix import Fix, FixRequest
from playbooks.model.karpenter import POOL_LABEL, Budget, Disruption
from playbooks.model.report import Role
from playbooks.views.karpenter.supposed import with_disruption
from playbooks.views.node.view import NodeView
from playbooks.what_if.outcome import Outcome, Unanswerable

MOST_EXPLAINED = 3
_REPLACEMENTS = ("karpenter.drifted", "karpenter.expiring")
_POLICIES = {each.lower(): each for each in ("WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced")}
_USAGE = "For a NodePool, give consolidationPolicy=WhenEmptyOrUnderutilized, consolidateAfter=5m or budget=20%."


def suppose_of_pool(world: World, target: Ref, settings: Sequence[str]) -> Outcome:
    pools = world.node_pools()
    pool = next((each for each in or_empty(pools) if each.name == target.name), None)
    if pool is None:
        raise Gone(target, pools if isinstance(pools, Unread) else None)
    if isinstance(nodes := world.nodes(), Unread):
        raise Unanswerable(
            f"The nodes of NodePool {pool.name} can't be read: {nodes.reason}.", is_outage=nodes.is_failure
        )
    after, changes = _changed(pool.spec.disruption, settings)
    supposed = with_disruption(world, pool, after)
    own = [node for node in nodes if node.metadata.labels.get(POOL_LABEL) == pool.name]
    views = [NodeView(supposed, node) for node in own]
    causes = {view.node.name: first_cause(view) for view in views}
    going, anyway = _going(views), _going([NodeView(world, node) for node in own])
    swapped = [name for name in going if (cause := causes[name]) and cause.facts.get("replacement")]
    kept = [cause.headline for name, cause in causes.items() if cause and cause.role < Role.WAITS]
    has_rivals = any(view.contest for view in views if view.node.name in going)
    remarks = [
        f"Going: {wording.names(going, 10)}." if going else "",
        f"Of those, {wording.names(swapped)} would probably be swapped for a cheaper node." if swapped else "",
        "Some of them compete with others for the same room, so it may be those that go." if has_rivals else "",
        f"Without the change, {len(anyway) or 'none'} would go.",
        *kept[:MOST_EXPLAINED],
    ]
    told = wording.names([f"{name} {new}" for name, (_, new) in changes.items()])
    lines = tuple(f"{name}: {old} → {new}" for name, (old, new) in changes.items())
    headline = f"With {told}, {len(going) or 'none'} of the {wording.plural(len(own), 'node')} of {pool.name} would go."
    edit = SetDisruption(after.consolidation_policy, after.consolidate_after)
    fix = build(world, FixRequest(target, edit)) if going and "budgets" not in changes else None
    fixes = (fix,) if isinstance(fix, Fix) else ()
    unread = tuple({each.source: each for each in (*world.unread, *supposed.unread)}.values())
    return Outcome(
        target,
        headline,
        lines,
        (),
        tuple(filter(None, remarks)),
        None,
        None,
        None,
        unread,
        world.place,
        tuple(going),
        fixes,
    )


def _going(views: Sequence[NodeView]) -> list[str]:
    """A node that expires or has drifted is only replaced."""
    causes = ((view, first_cause(view)) for view in views)
    return likely_to_go(view for view, e in causes if e and e.role is Role.WAITS and e.code not in _REPLACEMENTS)


def _changed(before: Disruption, settings: Sequence[str]) -> tuple[Disruption, dict[str, tuple[str, str]]]:
    after, changes = before, {}
    for key, _, value in (each.partition("=") for each in settings):
        name = re.sub(r"^(spec\.)?(disruption\.)?|[-_]", "", key.lower())
        if name in ("consolidationpolicy", "policy") and value.lower() in _POLICIES:
            after = replace(after, consolidation_policy=_POLICIES[value.lower()])
            changes["consolidationPolicy"] = before.consolidation_policy, after.consolidation_policy
        elif name in ("consolidateafter", "after") and re.fullmatch(r"never|0|(\d{1,6}[smh]){1,3}", value.lower()):
            after = replace(after, consolidate_after={"never": "Never", "0": "0s"}.get(value.lower(), value.lower()))
            changes["consolidateAfter"] = before.consolidate_after, after.consolidate_after
        elif name in ("budget", "budgets") and re.fullmatch(r"(100|\d{1,2})%|\d{1,6}", value):
            after = replace(after, budgets=(Budget(value),))
            changes["budgets"] = wording.names([str(each.nodes) for each in before.budgets]) or "none", value
        else:
            raise Unanswerable(f"{wording.quoted(f'{key}={value}', 60)} is no setting of a NodePool. {_USAGE}")
    if not changes:
        raise Unanswerable(_USAGE)
    return after, changes
