from collections.abc import Iterator

from playbooks.fixes.kinds.pod_set_deletion_cost import SetDeletionCost
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.placement import PodPlacement, has_our_cost
from playbooks.views.workload.removal_order import coming_counts


@rule("pods.stale-cost", applies_to=scopes.POD_PLACEMENT, rank=Rank.REMARK)
def stale_cost(placement: PodPlacement) -> Iterator[Found]:
    """Deletion costs that a fix set are still there, and no scale-in is coming."""
    marked = sorted(pod.name for pod in placement.pods if has_our_cost(pod))
    if marked and not coming_counts(placement.view):
        yield Found(Role.EXPLAINS, {"pods": marked}, edits=[SetDeletionCost(())])
