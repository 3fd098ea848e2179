from collections.abc import Iterator

from playbooks.fixes.steering import Seating, skew, steer
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.pods.removal_order import cost_edit, counts_to_steer
from playbooks.situation.removal_order import victims


def zone_skew(seating: Seating) -> Iterator[Finding]:
    """The scheduler keeps the spread; the ReplicaSet controller doesn't know of it."""
    situation, spread = seating.situation, seating.spread
    if spread is None or not (counts := counts_to_steer(situation)) or not seating.nodes:
        return
    gone = victims(situation, counts)
    if seating.keeps_spread(gone):
        return
    before, after = seating.zones_without(()), seating.zones_without(gone)
    facts = {
        "to": counts[-1],
        "victims": [pod.name for pod in gone],
        "zones": [f"{zone} {before[zone]} → {after[zone]}" for zone in sorted(before)],
        "thinnest": min(sorted(after), key=after.__getitem__),
        "left": min(after.values()),
        "skew": skew(after),
        "max_skew": spread.max_skew,
    }
    yield finding(situation, "pods.zone-skew", Role.HOLDS, facts, edits=[cost_edit(steer(seating, counts))])
