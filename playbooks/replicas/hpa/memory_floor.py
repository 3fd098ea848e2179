from playbooks import wording
from playbooks.model.edits import RemoveMetric
from playbooks.model.report import Finding, Role
from playbooks.replay.proposals import Proposal
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding
from playbooks.situation.activity import IDLE_RATIO, cpu_activity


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
    if not holding.metric.is_memory or holding.proposal.replicas < holding.next_pass.current:
        return []
    others = other_signals(holding)
    if not others or any(proposal.ratio > IDLE_RATIO for proposal in others):
        return []
    return [f"{each.metric.label} at {wording.figure(each.metric, each.value)}" for each in others]


def other_signals(holding: Holding) -> list[Proposal]:
    """The HPA's metrics other than memory or, if none has a value, the pods' cpu."""
    others = [proposal for proposal in holding.next_pass.proposals if not proposal.metric.is_memory]
    return others or list(filter(None, [cpu_activity(holding.situation)]))


def _is_only(holding: Holding) -> bool:
    return all(gauge.metric.is_memory for gauge in holding.next_pass.gauges)
