from collections.abc import Iterator

from playbooks.fixes.steering import PodPlacement, has_our_cost
from playbooks.model.edits import SetDeletionCost
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.removal_order import coming_counts


def stale_cost(placement: PodPlacement) -> Iterator[Finding]:
    """Costs that a fix set for a scale-in that is over, or never came."""
    marked = sorted(pod.name for pod in placement.pods if has_our_cost(pod))
    if marked and not coming_counts(placement.view):
        yield finding(placement.view, "pods.stale-cost", Role.EXPLAINS, {"pods": marked}, edits=[SetDeletionCost(())])
