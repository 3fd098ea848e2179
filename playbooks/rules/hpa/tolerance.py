from collections.abc import Iterator

from playbooks.fixes.kinds.workload_scale import Scale
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.rules.hpa.targets import higher_target
from playbooks.views.workload.metric import MeasuredMetric


@rule(
    "hpa.tolerance",
    applies_to=scopes.METRIC_LEVEL,
    rank=Rank.KEPT_BY_CONTROLLER + 2,
    supersedes=[hides("hpa.rounding")],
)
def tolerance(measured: MeasuredMetric) -> Iterator[Found]:
    """The metric asks for fewer replicas, but is so near its target that the controller does nothing."""
    if not measured.keeps_a_surplus or measured.proposal.ratio >= 1:
        return
    next_pass, proposal = measured.next_pass, measured.proposal
    if not proposal.is_tolerated or proposal.unchecked >= next_pass.current:
        return
    fewer = next_pass.within_bounds(proposal.unchecked)
    band = round(100 * next_pass.standing.tolerance_down, 1)
    facts = {"fewer": fewer, "ratio": round(proposal.ratio, 3), "tolerance_percent": band}
    edits = [higher_target(measured), Scale(fewer)]
    facts |= measured.facts | measured.release_facts
    yield Found(Role.HOLDS, facts, edits=edits)
