from collections.abc import Iterator

from playbooks.fixes.steering import Seating, has_our_cost
from playbooks.model.edits import SetDeletionCost
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.situation.removal_order import coming_counts


def stale_cost(seating: Seating) -> Iterator[Finding]:
    """Costs that a fix set for a scale-in that is over, or never came."""
    marked = sorted(pod.name for pod in seating.pods if has_our_cost(pod))
    if marked and not coming_counts(seating.situation):
        yield finding(
            seating.situation, "pods.stale-cost", Role.EXPLAINS, {"pods": marked}, edits=[SetDeletionCost(())]
        )
