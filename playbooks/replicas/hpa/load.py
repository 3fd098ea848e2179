from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding


def load(holding: Holding) -> Finding:
    """A metric is at or over its target, and nothing distorts it."""
    bounds = {"next": holding.next_pass.replicas, "maximum": holding.next_pass.maximum}
    return finding(holding.situation, "hpa.load", Role.EXPLAINS, holding.facts | holding.release_facts | bounds)
