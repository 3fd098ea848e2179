from collections import Counter
from collections.abc import Iterator

from playbooks.controllers.replica_set import deciding_reasons
from playbooks.fixes.kinds.pod_set_deletion_cost import SetDeletionCost
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.placement import PodPlacement, steer
from playbooks.views.workload.removal_order import coming_counts, is_steerable, siblings, victims
from playbooks.views.workload.view import WorkloadView


@rule("pods.removal-order", applies_to=scopes.POD_PLACEMENT, rank=Rank.POD_BLOCKER)
def removal_order(placement: PodPlacement) -> Iterator[Found]:
    """The coming scale-in takes pods from nodes that stay anyway, and spares nodes that only this workload keeps."""
    view = placement.view
    if not (counts := counts_to_steer(view)) or not placement.exclusive_nodes:
        return
    gone, costs = victims(view, counts), steer(placement, counts)
    emptied, could = placement.emptied_by(gone), placement.emptied_by(victims(view, counts, costs))
    exclusive, going = set(placement.exclusive_nodes), {pod.name for pod in gone}
    wasted = [pod for pod in gone if pod.spec.node_name and pod.spec.node_name not in exclusive]
    if len(could) <= len(emptied) or not wasted:
        return
    spared_nodes = [node for node in could if node not in emptied]
    spared = [pod for node in spared_nodes for pod in placement.by_node[node] if pod.name not in going]
    reasons = Counter(deciding_reasons(wasted, spared[0], siblings(view, placement.pods), view.world.now))
    facts = {
        "to": counts[-1],
        "victims": [pod.name for pod in gone],
        "staying_nodes": sorted({pod.spec.node_name for pod in wasted}),
        "spared_nodes": spared_nodes,
        "spared": [pod.name for pod in spared],
        "reason": reasons.most_common(1)[0][0],
    }
    yield Found(Role.HOLDS, facts, edits=[cost_edit(costs)])


def counts_to_steer(view: WorkloadView) -> list[int]:
    counts = coming_counts(view) if is_steerable(view) else []
    return counts if counts and 0 < counts[-1] < sum(pod.is_live for pod in view.own_pods) else []


def cost_edit(costs: dict[str, int]) -> SetDeletionCost:
    return SetDeletionCost(tuple(sorted(name for name, cost in costs.items() if cost)))
