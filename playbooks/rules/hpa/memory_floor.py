from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.hpa.proposals import Proposal
from playbooks.fixes.kinds.hpa_remove_metric import RemoveMetric
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.targets import higher_target
from playbooks.views.workload.activity import IDLE_RATIO, cpu_activity
from playbooks.views.workload.metric import MeasuredMetric


@rule("hpa.memory-floor", applies_to=scopes.METRIC_DISTORTION, rank=Rank.METRIC_FAULT + 7)
def memory_floor(measured: MeasuredMetric) -> Iterator[Found]:
    """Memory holds the count while every other metric is at half its target or less, so it follows no load. If the
    HPA has no other metric, cpu must be at a quarter of its request (or 50m) or less. If cpu can't be read either,
    the verdict is unknown.
    """
    idle = _idle_signals(measured)
    if not idle:
        return
    facts = measured.facts | {"idle": idle, "is_over_target": measured.proposal.ratio >= 1}
    edits = [RemoveMetric(measured.metric.key), higher_target(measured, all_the_way=True)]
    yield Found(Role.HOLDS, facts | {"is_only": _is_only(measured)}, edits=edits)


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
