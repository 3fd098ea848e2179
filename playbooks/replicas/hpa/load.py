from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.hpa.memory_floor import other_signals
from playbooks.views.workload.metric import MeasuredMetric


def load(measured: MeasuredMetric) -> Finding:
    """A metric is at or over its target, and nothing distorts it."""
    facts = {"next": measured.next_pass.replicas, "maximum": measured.next_pass.maximum}
    # Memory alone can't tell load from a floor.
    is_above_minimum = measured.proposal.replicas > measured.next_pass.minimum
    role = (
        Role.UNCLEAR
        if measured.metric.is_memory and is_above_minimum and not other_signals(measured)
        else Role.EXPLAINS
    )
    return finding(measured.view, "hpa.load", role, measured.facts | measured.release_facts | facts)
