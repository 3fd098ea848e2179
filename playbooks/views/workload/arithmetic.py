"""The controller's sums, written out with the user's own numbers."""

import math

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.proposals import Proposal
from playbooks.controllers.hpa.readings import PodLoad
from playbooks.model.report import MetricLine


def arithmetic(proposal: Proposal) -> str:
    metric = proposal.metric
    value = proposal.value if proposal.filled_value is None else proposal.filled_value
    shown, target = (wording.figure(metric, each).removesuffix("%") for each in (value, metric.target))
    is_shared = not metric.is_per_pod and metric.target_type == "AverageValue"
    text = f"ceil({'' if is_shared else f'{proposal.pods} × '}{shown}/{target}) = {proposal.unchecked}"
    if proposal.filled_value is not None:
        text = f"counting pods without figures, {text}"
    if proposal.replicas != proposal.unchecked:
        text += f", {'in tolerance' if proposal.is_tolerated else 'overruled'}: {proposal.replicas}"
    return text


def working(proposal: Proposal) -> tuple[str, ...]:
    """The same sum in short lines, each figure with what it is."""
    metric = proposal.metric
    value = proposal.value if proposal.filled_value is None else proposal.filled_value
    now, target = (wording.figure(metric, each) for each in (value, metric.target))
    is_shared = not metric.is_per_pod and metric.target_type == "AverageValue"
    pods = wording.plural(proposal.pods, "pod")
    lines = [f"{now} now ÷ {target} target a pod" if is_shared else f"{pods} × {now} now ÷ {target} target"]
    exact = math.ceil(100 * value / metric.target * (1 if is_shared else proposal.pods) - 1e-6) / 100
    lines.append(f"= {exact:,.2f}, rounded up to {proposal.unchecked}" if exact % 1 else f"= {proposal.unchecked}")
    if proposal.filled_value is not None:
        lines.append(f"{now} includes the HPA's guess for pods without figures")
    if proposal.replicas != proposal.unchecked:
        why = "too near the target" if proposal.is_tolerated else "too few pods have figures"
        lines.append(f"{why}, so it stays {proposal.replicas}")
    return tuple(lines)


def metric_lines(next_pass: Pass) -> tuple[MetricLine, ...]:
    lines = [_line(next_pass, gauge) for gauge in next_pass.gauges]
    return tuple(sorted(lines, key=lambda line: (not line.decides, -(line.replicas or 0))))


def _line(next_pass: Pass, gauge: Gauge) -> MetricLine:
    metric, proposal = gauge.metric, gauge.propose(next_pass.standing)
    is_shared = not metric.is_per_pod and metric.target_type == "AverageValue"
    target = f"target {wording.figure(metric, metric.target)}{' a pod' if is_shared else ''}"
    is_consulted = not next_pass.is_contested and not next_pass.is_out_of_bounds
    if proposal is None:
        state = "failing" if gauge.is_failing else "not read"
        vetoes = is_consulted and gauge.is_failing and next_pass.is_vetoed
        return MetricLine(metric.label, f"{state}, {target}", "no count", None, vetoes, "", gauge.is_estimate, {})
    count, bounded = proposal.replicas, next_pass.within_bounds(proposal.replicas)
    decides = is_consulted and not next_pass.is_vetoed and max(0, count) == next_pass.asked
    bound = "" if not decides or bounded == count else f"{'minimum' if bounded > count else 'maximum'} {bounded}"
    census = gauge.reading.census if isinstance(gauge.reading, PodLoad) else None
    pods = {group: [pod.name for pod in members] for group, members in vars(census).items()} if census else {}
    reading = f"{wording.figure(metric, proposal.value)}, {target}"
    return MetricLine(
        metric.label, reading, arithmetic(proposal), count, decides, bound, gauge.is_estimate, pods, working(proposal)
    )
