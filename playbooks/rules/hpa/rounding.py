from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.targets import higher_target
from playbooks.views.workload.metric import MeasuredMetric


@rule("hpa.rounding", applies_to=scopes.METRIC_LEVEL, rank=Rank.KEPT_BY_CONTROLLER + 3)
def rounding(measured: MeasuredMetric) -> Iterator[Found]:
    """The metric is under its target, but rounding up gives the same count. The answer has the highest value at
    which a replica goes.
    """
    if not measured.keeps_a_surplus or measured.proposal.ratio >= 1:
        return
    next_pass, hpa = measured.next_pass, measured.view.hpa
    fewer = next_pass.current - 1
    # Without a behavior block, the window's highest recommendation is applied even as a rise.
    restores = next_pass.scale_down.window if hpa and hpa.spec.behavior is None else 0
    facts = {"fewer": fewer, "restores_for": restores, "load_returns": (next_pass.at(fewer).replicas or 0) > fewer}
    higher = higher_target(measured)
    facts |= measured.facts | measured.release_facts | {"is_needed": higher is None}
    yield Found(Role.HOLDS, facts, edits=[higher])
