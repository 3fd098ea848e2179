from collections.abc import Iterator

from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.model.keda import QUERY_KEYS
from playbooks.model.metrics import NOT_SHARED
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.targets import asks_with
from playbooks.views.workload.activity import are_pods_busy
from playbooks.views.workload.metric import MeasuredMetric


@rule("hpa.value-target", applies_to=scopes.METRIC_DISTORTION, rank=Rank.METRIC_FAULT + 6)
def value_target(measured: MeasuredMetric) -> Iterator[Found]:
    """A `Value` target holds a count that `AverageValue` would release. It isn't reported for a metric whose name
    or query suggests a latency, age or percentage, or for one that is over its target while the pods are busy.
    """
    metric, current = measured.metric, measured.next_pass.current
    if metric.target_type != "Value" or measured.proposal.replicas < current:
        return
    if NOT_SHARED.search(_description(measured)) or (measured.proposal.ratio >= 1 and are_pods_busy(measured.view)):
        return
    edit = SetTarget(metric.key, "AverageValue", metric.target)
    shared = asks_with(measured, edit)
    if shared is None or shared.replicas >= current:
        return
    facts = measured.facts | {"pods": measured.proposal.pods, "shared_asks_for": shared.replicas}
    yield Found(Role.HOLDS, facts, edits=[edit])


def _description(measured: MeasuredMetric) -> str:
    """KEDA names a metric after its scaler, so there the query tells what it is."""
    owner = measured.view.scaled_object
    trigger = owner.trigger_of(measured.metric) if owner else None
    queries = (str(value) for key, value in (trigger.metadata if trigger else {}).items() if key in QUERY_KEYS)
    return " ".join([*queries, measured.metric.name])
