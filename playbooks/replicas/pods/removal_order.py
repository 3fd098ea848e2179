from collections import Counter
from collections.abc import Iterator

from playbooks.advice import no_effect
from playbooks.fixes.steering import Seating, steer
from playbooks.model.edits import SetDeletionCost
from playbooks.model.report import Finding, Role
from playbooks.replay.removal import deciding_reason
from playbooks.replicas.findings import finding
from playbooks.situation.removal_order import coming_counts, is_steerable, siblings, victims
from playbooks.situation.situation import Situation


def removal_order(seating: Seating) -> Iterator[Finding]:
    """The coming scale-in takes pods from nodes that stay anyway, and spares nodes that would have emptied."""
    situation = seating.situation
    if not (counts := counts_to_steer(situation)) or not seating.sole_tenancies:
        return
    gone, costs = victims(situation, counts), steer(seating, counts)
    emptied, could = seating.emptied_by(gone), seating.emptied_by(victims(situation, counts, costs))
    wasted = [pod for pod in gone if pod.spec.node_name and pod.spec.node_name not in seating.sole_tenancies]
    if len(could) <= len(emptied) or not wasted:
        return
    spared_nodes = [node for node in could if node not in emptied]
    spared = [pod for node in spared_nodes for pod in seating.by_node[node] if pod not in gone]
    reasons = Counter(
        deciding_reason(pod, spared[0], siblings(situation, seating.pods), situation.world.now) for pod in wasted
    )
    facts = {
        "to": counts[-1],
        "victims": [pod.name for pod in gone],
        "staying_nodes": sorted({pod.spec.node_name for pod in wasted}),
        "spared_nodes": spared_nodes,
        "spared": [pod.name for pod in spared],
        "reason": reasons.most_common(1)[0][0],
    }
    yield finding(situation, "pods.removal-order", Role.HOLDS, facts, edits=[cost_edit(costs)])
    if seating.pods[0].spec.affinity.node_affinity.preferred:
        yield no_effect.note(situation.world, situation.workload_ref, "affinity", "Preferred node affinity")


def counts_to_steer(situation: Situation) -> list[int]:
    counts = coming_counts(situation) if is_steerable(situation) else []
    return counts if counts and 0 < counts[-1] < sum(pod.is_live for pod in situation.own_pods) else []


def cost_edit(costs: dict[str, int]) -> SetDeletionCost:
    return SetDeletionCost(tuple(sorted(name for name, cost in costs.items() if cost)))
