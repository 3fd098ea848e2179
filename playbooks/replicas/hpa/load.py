from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding
from playbooks.replicas.hpa.memory_floor import other_signals


def load(holding: Holding) -> Finding:
    """A metric is at or over its target, and nothing distorts it."""
    facts = {"next": holding.next_pass.replicas, "maximum": holding.next_pass.maximum}
    # Memory alone can't tell load from a floor.
    is_above_minimum = holding.proposal.replicas > holding.next_pass.minimum
    role = (
        Role.UNCLEAR if holding.metric.is_memory and is_above_minimum and not other_signals(holding) else Role.EXPLAINS
    )
    return finding(holding.situation, "hpa.load", role, holding.facts | holding.release_facts | facts)
