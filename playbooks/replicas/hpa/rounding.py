from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding


def rounding(holding: Holding) -> Finding:
    """Under target, but rounding up gives the same count."""
    next_pass, hpa = holding.next_pass, holding.situation.hpa
    fewer = next_pass.current - 1
    # Without a behavior block, the window's highest recommendation is applied even as a rise.
    restores = next_pass.brakes.window if hpa and hpa.spec.behavior is None else 0
    facts = {"fewer": fewer, "restores_for": restores, "load_returns": (next_pass.at(fewer).replicas or 0) > fewer}
    higher = holding.higher_target()
    facts |= holding.facts | holding.release_facts | {"is_needed": higher is None}
    return finding(holding.situation, "hpa.rounding", Role.HOLDS, facts, edits=[higher])
