from playbooks.model.edits import Scale
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.metric import MeasuredMetric


def tolerance(measured: MeasuredMetric) -> Finding | None:
    """The ratio asks for fewer, but lies so near 1 that the controller does nothing."""
    next_pass, proposal = measured.next_pass, measured.proposal
    if not proposal.is_tolerated or proposal.unchecked >= next_pass.current:
        return None
    fewer = next_pass.within_bounds(proposal.unchecked)
    band = round(100 * next_pass.standing.tolerance_down, 1)
    facts = {"fewer": fewer, "ratio": round(proposal.ratio, 3), "tolerance_percent": band}
    edits = [measured.higher_target(), Scale(fewer)]
    facts |= measured.facts | measured.release_facts
    return finding(measured.view, "hpa.tolerance", Role.HOLDS, facts, edits=edits)
