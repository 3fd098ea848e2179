from collections import Counter

from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding
from playbooks.situation.situation import Situation


def foreign_pods(holding: Holding) -> Finding | None:
    """The controller picks pods by label, so other owners' pods and a rollout's surge are counted too."""
    situation = holding.situation
    foreign = [pod for pod in situation.foreign_pods if pod.is_live]
    surge = _surge(situation, holding.next_pass.current)
    if not foreign and not surge:
        return None
    extra = {pod.name for pod in (*foreign, *surge)}
    without = holding.asks_in(situation.pass_with([pod for pod in situation.pods or () if pod.name not in extra]))
    if without is None or without >= min(holding.proposal.replicas, holding.next_pass.current):
        return None
    facts = {
        "pods": sorted(extra),
        "owners": owner_labels(situation, foreign),
        "surge": len(surge),
        "selector": str(situation.selector or ""),
        "own_asks_for": without,
    }
    # A rollout's surge goes with the rollout, whose own finding says whether that will happen.
    is_rolling = situation.workload is not None and situation.workload.is_mid_rollout
    role = Role.WAITS if is_rolling and not foreign else Role.HOLDS
    return finding(situation, "hpa.foreign-pods", role, holding.facts | facts)


def owner_labels(situation: Situation, pods: list[Pod]) -> list[str]:
    owners = (situation.owner_of(pod) for pod in pods)
    counts = Counter(f"{owner.kind} {owner.name}" if owner else "no controller" for owner in owners)
    return [f"{number} of {owner}" for owner, number in sorted(counts.items())]


def _surge(situation: Situation, replicas: int) -> list[Pod]:
    """Running pods beyond the count, where several ReplicaSets have them: the smallest sets' first."""
    running = [pod for pod in situation.own_pods if pod.is_live and pod.status.phase == "Running"]
    sets = {pod.name: pod.metadata.controller.name if pod.metadata.controller else "" for pod in running}
    sizes = Counter(sets.values())
    if len(sizes) < 2:
        return []
    return sorted(running, key=lambda pod: (-sizes[sets[pod.name]], pod.name))[replicas:]
