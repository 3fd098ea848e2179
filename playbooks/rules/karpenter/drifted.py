from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.controllers.karpenter import templates
from playbooks.controllers.karpenter.budgets import DRIFTED
from playbooks.controllers.karpenter.consolidation import Move
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.model import Unread
from playbooks.model.karpenter import NodePool
from playbooks.model.meta import Condition
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.karpenter.kills import kill_facts
from playbooks.views.node.view import NodeView
from playbooks.views.node.volumes import Volumes

EACH_TAKES = timedelta(minutes=30)  # at the most, from a node's turn to its replacement


@rule("karpenter.drifted", applies_to=scopes.DRIFT, rank=Rank.KEPT_BY_CONTROLLER - 1, unless=any_finding(Role.HOLDS))
def drifted(view: NodeView) -> Iterator[Found]:
    """The node no longer matches its NodePool or NodeClass, so Karpenter replaces it whatever its load. With a
    `terminationGracePeriod`, no pod's opt-out or budget prevents that. It is held where no pool can make the
    replacement, or where its turn came 30 minutes ago.
    """
    node, now = view.karpenter, view.world.now
    if node.drift is None or not isinstance(node.pool, NodePool) or isinstance(view.pods, Unread):
        return
    since, allowance = node.drift.last_transition_time, node.allowance(DRIFTED)
    opt_outs = [until for _, until in node.opt_outs if node.grace_period is None]
    starts = max(filter(None, [now, allowance.opens_at, *opt_outs]))
    ahead = sum(_is_ahead(each.drift, since) for each in node.siblings if each.node.name != view.node.name)
    facts = _facts(view) | kill_facts(node, starts) | {"starts": starts if starts > now else None, "ahead": ahead}
    facts["refusal"] = _why_no_replacement(view, node.pool)
    free = node.free_since(DRIFTED, since)
    is_late = free is not None and now > free + EACH_TAKES * (ahead + 1) + node.patience and allowance.left > 0
    if facts["refusal"] or (is_late and starts == now):
        yield Found(Role.HOLDS, facts, commands=[wording.kubectl("describe", view.world.ref(node.pool))])
    else:
        yield Found(
            Role.WAITS, facts, ends_at=starts + node.grace_period if facts["killed_at"] and node.grace_period else None
        )


@drifted.also(scopes.DRIFT, unless=lambda found: not any_finding(Role.HOLDS)(found) or bool(drifted.among(found)))
def kept(view: NodeView) -> Iterator[Found]:
    """Something else is in its way, and has a finding of its own."""
    yield Found(Role.NOTE, _facts(view) | {"is_kept": True})


def _facts(view: NodeView) -> dict[str, object]:
    drift = view.karpenter.drift
    return {"reason": drift.reason if drift else "", "since": drift.last_transition_time if drift else None}


def _is_ahead(drift: Condition | None, since: datetime | None) -> bool:
    """The longest-drifted go first."""
    return drift is not None and (since is None or (drift.last_transition_time or since) <= since)


def _why_no_replacement(view: NodeView, own: NodePool) -> str:
    if own.is_static:
        return templates.limit_in_the_way(own, {})
    pools, storage = view.karpenter.replacing_pools, Volumes(view.world, ignores_local=True)
    pods = view.move.left_over if isinstance(view.move, Move) else ()
    needed = sum((requests_of(pod.spec) for pod in pods), Counter[str]())
    for pod in pods:
        refusals = [templates.refusal(e, [pod], storage) or templates.limit_in_the_way(e, needed) for e in pools]
        if all(refusals):
            return refusals[0]
    return ""
