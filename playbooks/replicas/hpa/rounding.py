from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.metric import MeasuredMetric


def rounding(measured: MeasuredMetric) -> Finding:
    """Under target, but rounding up gives the same count."""
    next_pass, hpa = measured.next_pass, measured.view.hpa
    fewer = next_pass.current - 1
    # Without a behavior block, the window's highest recommendation is applied even as a rise.
    restores = next_pass.scale_down.window if hpa and hpa.spec.behavior is None else 0
    facts = {"fewer": fewer, "restores_for": restores, "load_returns": (next_pass.at(fewer).replicas or 0) > fewer}
    higher = measured.higher_target()
    facts |= measured.facts | measured.release_facts | {"is_needed": higher is None}
    return finding(measured.view, "hpa.rounding", Role.HOLDS, facts, edits=[higher])
