from playbooks import wording
from playbooks.model.edits import RemoveMetric
from playbooks.model.metrics import Metric
from playbooks.model.report import Finding, Role
from playbooks.replay.decision import Gauge
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding

IDLE_RATIO = 0.5
# Stands in as the other signal where the HPA watches memory alone: idle is then a quarter of the request.
CPU_PROBE = Metric("Resource", "cpu", "Utilization", 50)


def memory_floor(holding: Holding) -> Finding | None:
    """Memory holds the count while everything else is idle, so it follows no load."""
    idle = _idle_signals(holding)
    if not idle:
        return None
    facts = holding.facts | {"idle": idle, "is_over_target": holding.proposal.ratio >= 1}
    edits = [RemoveMetric(holding.metric.key), holding.higher_target(all_the_way=True)]
    return finding(
        holding.situation, "hpa.memory-floor", Role.HOLDS, facts | {"is_only": _is_only(holding)}, edits=edits
    )


def _idle_signals(holding: Holding) -> list[str]:
    """The other signals of a holding memory metric, if all of them are idle."""
    next_pass, meter = holding.next_pass, holding.situation.meter
    if not holding.metric.is_memory or holding.proposal.replicas < next_pass.current or meter is None:
        return []
    others = [gauge for gauge in next_pass.gauges if not gauge.metric.is_memory]
    gauges = others or [Gauge(CPU_PROBE, meter.measure(CPU_PROBE))]
    proposals = [proposal for gauge in gauges if (proposal := gauge.propose(next_pass.standing))]
    if len(proposals) < len(gauges) or any(proposal.ratio > IDLE_RATIO for proposal in proposals):
        return []
    return [f"{each.metric.label} at {wording.figure(each.metric, each.value)}" for each in proposals]


def _is_only(holding: Holding) -> bool:
    return all(gauge.metric.is_memory for gauge in holding.next_pass.gauges)
