import re

from playbooks.model.edits import SetTarget
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding

# Figures that pods don't share out between them: for these a Value target is the right kind.
_NOT_SHARED = re.compile(
    r"latency|duration|response.?time|percent|utili[sz]ation|saturation|(?<![a-z])(ratio|age|pct|avg|p\d\d)(?![a-z])"
    r"|oldest|(?<!per[_-])(?<![a-z])(milli)?seconds|[_-]ms$",
    re.IGNORECASE,
)


def value_target(holding: Holding) -> Finding | None:
    """A Value target multiplies by the pod count on every pass, so a small backlog keeps many pods."""
    metric, current = holding.metric, holding.next_pass.current
    if metric.target_type != "Value" or holding.proposal.replicas < current or _NOT_SHARED.search(metric.name):
        return None
    edit = SetTarget(metric.key, "AverageValue", metric.target)
    shared = holding.asks_with(edit)
    if shared is None or shared.replicas >= current:
        return None
    facts = holding.facts | {"pods": holding.proposal.pods, "shared_asks_for": shared.replicas}
    return finding(holding.situation, "hpa.value-target", Role.HOLDS, facts, edits=[edit])
