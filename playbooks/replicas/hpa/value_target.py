from playbooks.model.edits import SetTarget
from playbooks.model.keda import QUERY_KEYS
from playbooks.model.metrics import NOT_SHARED
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.activity import are_pods_busy
from playbooks.views.workload.metric import MeasuredMetric


def value_target(measured: MeasuredMetric) -> Finding | None:
    """A Value target multiplies by the pod count on every pass, so a small backlog keeps many pods."""
    metric, current = measured.metric, measured.next_pass.current
    if metric.target_type != "Value" or measured.proposal.replicas < current:
        return None
    if NOT_SHARED.search(_description(measured)) or (measured.proposal.ratio >= 1 and are_pods_busy(measured.view)):
        return None
    edit = SetTarget(metric.key, "AverageValue", metric.target)
    shared = measured.asks_with(edit)
    if shared is None or shared.replicas >= current:
        return None
    facts = measured.facts | {"pods": measured.proposal.pods, "shared_asks_for": shared.replicas}
    return finding(measured.view, "hpa.value-target", Role.HOLDS, facts, edits=[edit])


def _description(measured: MeasuredMetric) -> str:
    """KEDA names a metric after its scaler, so there the query tells what it is."""
    owner = measured.view.scaled_object
    trigger = owner.trigger_of(measured.metric) if owner else None
    queries = (str(value) for key, value in (trigger.metadata if trigger else {}).items() if key in QUERY_KEYS)
    return " ".join([*queries, measured.metric.name])
