from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.pods.removal_order import cost_edit, counts_to_steer
from playbooks.views.workload.placement import PodPlacement, skew, steer
from playbooks.views.workload.removal_order import victims


@rule("pods.zone-skew", applies_to=scopes.POD_PLACEMENT, rank=Rank.POD_BLOCKER + 1)
def zone_skew(placement: PodPlacement) -> Iterator[Found]:
    """The coming scale-in would exceed the `maxSkew` of a topology spread constraint, which the ReplicaSet
    controller doesn't know of.
    """
    view, spread = placement.view, placement.spread
    if spread is None or not (counts := counts_to_steer(view)) or not placement.nodes:
        return
    gone = victims(view, counts)
    if placement.keeps_spread(gone):
        return
    before, after = placement.zones_without(()), placement.zones_without(gone)
    facts = {
        "to": counts[-1],
        "victims": [pod.name for pod in gone],
        "zones": [f"{zone} {before[zone]} → {after[zone]}" for zone in sorted(before)],
        "thinnest": min(sorted(after), key=after.__getitem__),
        "left": min(after.values()),
        "skew": skew(after),
        "max_skew": spread.max_skew,
    }
    yield Found(Role.HOLDS, facts, edits=[cost_edit(steer(placement, counts))])
