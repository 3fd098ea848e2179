"""The findings for one of Karpenter's nodes. It has three ways to go: consolidation, drift and expiry."""

from collections.abc import Sequence
from dataclasses import replace

from playbooks import wording
from playbooks.judge.report import ranked
from playbooks.judge.running import as_notes, run, unless_needed
from playbooks.model import kinds
from playbooks.model.report import Finding, Role, end_of_wait
from playbooks.rules import scopes
from playbooks.rules.karpenter.drifted import drifted
from playbooks.views.karpenter.kills import kill_facts
from playbooks.views.node.view import NodeView


def staying_findings(view: NodeView) -> list[Finding]:
    """One way that is open is enough, and what stands in the others is then a note."""
    itself = run(scopes.KARPENTER_ITSELF, view)
    consolidation = unless_needed(run(scopes.UNDER_KARPENTER, view, itself))
    drift = run(scopes.DRIFT, view, run(scopes.DRIFTED_NODE, view, itself)) if view.karpenter.drift else []
    expiry = run(scopes.EXPIRY, view, itself)
    # A node that is needed, or that its pool's settings keep, has a successor after it expires. That changes nothing
    # unless a pod is killed for it.
    is_pools_doing = any(
        each.role is Role.HOLDS and each.subject.kind == kinds.NODE_POOL.name for each in consolidation
    )
    has_successor = _role_of(consolidation) is Role.EXPLAINS or (is_pools_doing and not view.karpenter.is_empty)
    is_routine = has_successor and not view.karpenter.blocking_pods
    ways = [consolidation, drift, as_notes(expiry) if is_routine else expiry]
    if open_ones := [way for way in ways if _role_of(way) is Role.WAITS]:
        soonest = min(open_ones, key=lambda way: end_of_wait(way) or view.world.now)
        return _each_once([*soonest, *as_notes(each for way in ways for each in way)])
    is_stuck = Role.HOLDS in map(_role_of, ways[1:])
    if is_stuck and _role_of(consolidation) is not Role.HOLDS:
        consolidation = as_notes(consolidation)
    found = _each_once(ranked([*consolidation, *drift, *ways[2]]))
    return _with_drift_said(view, found) if _role_of(drift) is Role.HOLDS else found


def leaving_findings(view: NodeView) -> list[Finding]:
    node, now = view.karpenter, view.world.now
    if node.deleted_at is None:
        return run(scopes.KARPENTER_ITSELF, view, run(scopes.AWAITING_REPLACEMENT, view))
    found, end = run(scopes.LEAVING_UNDER_KARPENTER, view), node.forced_end
    if end and end > now:
        killed_at = kill_facts(node, now)["killed_at"]
        told = f"Karpenter ends it at {wording.moment(end, now)} in any case (terminationGracePeriod)"
        told += f", and kills what is in the way at about {wording.moment(killed_at, now)}." if killed_at else "."
        found = [replace(e, role=Role.WAITS, fixes=(), ends_at=end, headline=f"{e.headline} {told}") for e in found]
    return run(scopes.KARPENTER_ITSELF, view, found)


def _role_of(way: Sequence[Finding]) -> Role:
    return min((each.role for each in way), default=Role.NOTE)


def _each_once(found: Sequence[Finding]) -> list[Finding]:
    """The same blocker may stand in several ways. Its first finding is kept."""
    once: dict[object, Finding] = {}
    for each in found:
        once.setdefault((each.code, each.subject, each.summary), each)
    return list(once.values())


def _with_drift_said(view: NodeView, found: list[Finding]) -> list[Finding]:
    since = view.karpenter.drift.last_transition_time if view.karpenter.drift else None
    if since is None or found[0].code == drifted.code:
        return found
    told = f"It has been drifted for {wording.span((view.world.now - since).total_seconds())}."
    return [replace(found[0], headline=f"{found[0].headline} {told}"), *found[1:]]
