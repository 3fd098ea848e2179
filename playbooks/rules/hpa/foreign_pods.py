from collections import Counter
from collections.abc import Iterator

from playbooks.model import Pod
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.workload.metric import MeasuredMetric
from playbooks.views.workload.view import WorkloadView


@rule(
    "hpa.foreign-pods",
    applies_to=scopes.METRIC_DISTORTION,
    rank=Rank.METRIC_FAULT + 3,
    supersedes=[hides(scopes.METRIC_LEVEL), hides("workload.stray-pods", when=Role.HOLDS)],
)
def foreign_pods(measured: MeasuredMetric) -> Iterator[Found]:
    """The controller picks pods by label, so it also counts a canary, a rollout's surge or other owners' pods."""
    view = measured.view
    foreign = [pod for pod in view.foreign_pods if pod.is_live]
    surge = _surge(view, measured.next_pass.current)
    if not foreign and not surge:
        return
    extra = {pod.name for pod in (*foreign, *surge)}
    without = measured.asks_in(view.pass_with([pod for pod in view.pods or () if pod.name not in extra]))
    if without is None or without >= min(measured.proposal.replicas, measured.next_pass.current):
        return
    facts = {
        "pods": sorted(extra),
        "owners": owner_labels(view, foreign),
        "surge": len(surge),
        "selector": str(view.selector or ""),
        "own_asks_for": without,
    }
    # A rollout's surge goes with the rollout, whose own finding says whether that will happen.
    is_rolling = view.workload is not None and view.workload.is_mid_rollout
    role = Role.WAITS if is_rolling and not foreign else Role.HOLDS
    yield Found(role, measured.facts | facts)


def owner_labels(view: WorkloadView, pods: list[Pod]) -> list[str]:
    owners = (view.owner_of(pod) for pod in pods)
    counts = Counter(f"{owner.kind} {owner.name}" if owner else "no controller" for owner in owners)
    return [f"{number} of {owner}" for owner, number in sorted(counts.items())]


def _surge(view: WorkloadView, replicas: int) -> list[Pod]:
    """Running pods beyond the count, where several ReplicaSets have them: the smallest sets' first."""
    running = [pod for pod in view.own_pods if pod.is_live and pod.status.phase == "Running"]
    sets = {pod.name: pod.metadata.controller.name if pod.metadata.controller else "" for pod in running}
    sizes = Counter(sets.values())
    if len(sizes) < 2:
        return []
    return sorted(running, key=lambda pod: (-sizes[sets[pod.name]], pod.name))[replicas:]
