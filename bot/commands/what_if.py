"""The "what if" question, whichever front asks it, and its public JSON form."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from bot.commands.as_json import place_keys, unread_keys
from bot.commands.resolve import resolve
from bot.commands.targets import Target
from bot.errors import BadInput, Unreachable, problem_of
from playbooks.controllers.hpa.backtest import Score
from playbooks.model import kinds
from playbooks.model.past import Span
from playbooks.model.unread import Gone
from playbooks.model.world import World
from playbooks.views.workload.backtest import Backtest
from playbooks.what_if.outcome import Outcome, Unanswerable
from playbooks.what_if.playbook import suppose
from playbooks.what_if.pool import suppose_of_pool

VERSION = 1
_WITHOUT_HPA = {
    kinds.GROUP: "an Auto Scaling group",
    kinds.INSTANCE: "an instance",
    kinds.NODE.name: "a node",
    kinds.NODE_CLAIM.name: "a NodeClaim",
    kinds.POD.name: "a pod",
}


def what_if(
    world: World, target: Target, settings: Sequence[str], home_namespace: str = "default", span: Span | None = None
) -> Outcome:
    """`settings` are the `key=value` words as typed."""
    _refuse_without_hpa(target.kind, target.name)
    ref = resolve(world, target, home_namespace)
    _refuse_without_hpa(ref.kind, ref.name)
    try:
        if ref.kind != kinds.NODE_POOL.name:
            return suppose(world, ref, settings, span)
        if span:
            raise BadInput("Only an HPA's settings can be tried on the past. Leave --since out for a NodePool.")
        return suppose_of_pool(world, ref, settings)
    except Gone as gone:
        raise problem_of(gone.unread, f"{gone}.") from None
    except Unanswerable as refusal:
        raise (Unreachable if refusal.is_outage else BadInput)(str(refusal)) from None


def outcome_json(outcome: Outcome) -> str:
    """Keys may be added here, never renamed or removed."""
    document: dict[str, object] = {
        "version": VERSION,
        **place_keys(outcome.place),
        "cluster": outcome.target.cluster,
        "target": str(outcome.target),
        "summary": outcome.headline,
        "changes": outcome.changes,
        "replicas_now": outcome.replicas_now,
        "replicas_after": outcome.replicas_after,
        "within_seconds": outcome.within_seconds,
        "nodes_going": outcome.nodes_going,
        "metrics": [*map(asdict, outcome.metrics)],
        "remarks": (*outcome.of_the_past, *outcome.remarks),
        "unread": [*map(unread_keys, outcome.unread)],
    }
    if isinstance(tried := outcome.backtest, Backtest):
        document["backtest"] = {"before": _score(tried.before), "after": _score(tried.after)}
    elif tried:
        document["backtest"] = None
    return json.dumps(document, indent=2)


def _score(score: Score) -> dict[str, float]:
    return {name: round(figure, 2) for name, figure in score._asdict().items()}


def _refuse_without_hpa(kind: str, name: str) -> None:
    if what := _WITHOUT_HPA.get(kind):
        raise BadInput(f"what-if replays an HPA or a NodePool, and {name} is {what}. Name one of those, or a workload.")
