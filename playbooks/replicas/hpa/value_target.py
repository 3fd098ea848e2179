from playbooks.model.edits import SetTarget
from playbooks.model.keda import QUERY_KEYS
from playbooks.model.metrics import NOT_SHARED
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding
from playbooks.situation.activity import are_pods_busy


def value_target(holding: Holding) -> Finding | None:
    """A Value target multiplies by the pod count on every pass, so a small backlog keeps many pods."""
    metric, current = holding.metric, holding.next_pass.current
    if metric.target_type != "Value" or holding.proposal.replicas < current:
        return None
    if NOT_SHARED.search(_description(holding)) or (holding.proposal.ratio >= 1 and are_pods_busy(holding.situation)):
        return None
    edit = SetTarget(metric.key, "AverageValue", metric.target)
    shared = holding.asks_with(edit)
    if shared is None or shared.replicas >= current:
        return None
    facts = holding.facts | {"pods": holding.proposal.pods, "shared_asks_for": shared.replicas}
    return finding(holding.situation, "hpa.value-target", Role.HOLDS, facts, edits=[edit])


def _description(holding: Holding) -> str:
    """KEDA names a metric after its scaler, so there the query tells what it is."""
    owner = holding.situation.scaled_object
    trigger = owner.trigger_of(holding.metric) if owner else None
    queries = (str(value) for key, value in (trigger.metadata if trigger else {}).items() if key in QUERY_KEYS)
    return " ".join([*queries, holding.metric.name])
