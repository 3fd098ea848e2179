from playbooks import wording
from playbooks.controllers.hpa.proposals import Proposal
from playbooks.model.edits import RemoveMetric
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.activity import IDLE_RATIO, cpu_activity
from playbooks.views.workload.metric import MeasuredMetric


def memory_floor(measured: MeasuredMetric) -> Finding | None:
    """Memory holds the count while everything else is idle, so it follows no load."""
    idle = _idle_signals(measured)
    if not idle:
        return None
    facts = measured.facts | {"idle": idle, "is_over_target": measured.proposal.ratio >= 1}
    edits = [RemoveMetric(measured.metric.key), measured.higher_target(all_the_way=True)]
    return finding(measured.view, "hpa.memory-floor", Role.HOLDS, facts | {"is_only": _is_only(measured)}, edits=edits)


def _idle_signals(measured: MeasuredMetric) -> list[str]:
    """The other signals of a memory metric that holds the count, if all of them are idle."""
    if not measured.metric.is_memory or measured.proposal.replicas < measured.next_pass.current:
        return []
    others = other_signals(measured)
    if not others or any(proposal.ratio > IDLE_RATIO for proposal in others):
        return []
    return [f"{each.metric.label} at {wording.figure(each.metric, each.value)}" for each in others]


def other_signals(measured: MeasuredMetric) -> list[Proposal]:
    """The HPA's metrics other than memory or, if none has a value, the pods' cpu."""
    others = [proposal for proposal in measured.next_pass.proposals if not proposal.metric.is_memory]
    return others or list(filter(None, [cpu_activity(measured.view)]))


def _is_only(measured: MeasuredMetric) -> bool:
    return all(gauge.metric.is_memory for gauge in measured.next_pass.gauges)
