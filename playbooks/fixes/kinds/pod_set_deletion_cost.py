"""Steers which pods the coming scale-in takes."""

from playbooks import wording
from playbooks.controllers.hpa.descent import descend
from playbooks.controllers.replica_set import DELETION_COST, deletion_cost
from playbooks.fixes import (
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    may,
    removal,
)
from playbooks.fixes.patches import metadata_patch
from playbooks.fixes.prediction import MARGIN
from playbooks.model import kinds
from playbooks.model.fix import NodesEmptied, ReplicasAtMost
from playbooks.views.workload.placement import MOST_COSTS, OUR_COST, PodPlacement, costs_for, has_our_cost, is_protected
from playbooks.views.workload.removal_order import coming_counts, is_steerable, victims
from playbooks.views.workload.view import WorkloadView

FOR_NODES = "something that consolidates after each scale-in: Karpenter, or a higher --scale-down-utilization-threshold"
FOR_ZONES = "the descheduler, whose RemovePodsViolatingTopologySpreadConstraint evens the zones out afterwards"


KIND = FixKind(
    name="pod.set-deletion-cost",
    does="It gives up to 25 pods a deletion cost below all others, so that the coming scale-in empties the most "
    "nodes. It marks them with `scalewhy/deletion-cost`, and clears the costs that it set earlier.",
    never="It never breaks a spread constraint, empties a zone that would have stayed, or overrides a positive cost"
    " that someone else set.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=may("patch", kinds.POD),
)


class SetDeletionCost(StoredEdit, frozen=True, tag="set-deletion-cost"):
    pods: tuple[str, ...]  # to go first; our costs on all others are cleared


@builds(SetDeletionCost, on=WorkloadView)
def set_deletion_cost(view: WorkloadView, edit: SetDeletionCost) -> Draft:
    if view.pods is None:
        raise Refused("the pods can't be read")
    placement = PodPlacement(view)
    chosen = [pod for pod in placement.pods if pod.name in edit.pods]
    if len(chosen) < len(edit.pods):
        raise Refused("some of those pods are gone")
    if kept := [pod.name for pod in chosen if is_protected(pod)]:
        raise Refused(f"someone gave {wording.names(kept)} a deletion cost so that it stays")
    costs = costs_for(placement, chosen)
    steps = tuple(
        metadata_patch(
            view.world, pod, "annotations", dict.fromkeys((DELETION_COST, OUR_COST), str(cost) if cost else None)
        )
        for pod in sorted(placement.pods, key=lambda each: each.name)
        if (cost := costs.get(pod.name)) is not None and (cost != deletion_cost(pod) or not has_our_cost(pod))
    )
    if not steps or len(steps) > MOST_COSTS:
        raise Refused(f"one fix sets at most {MOST_COSTS} costs" if steps else "those costs are as they should be")
    if not chosen:
        effect = Effect("The next scale-in ranks them like any other pod.")
        return Draft(
            KIND, f"Clear {wording.plural(len(steps), 'stale deletion cost')}", effect, "No pod restarts.", steps
        )
    counts, next_pass = coming_counts(view), view.next_pass
    if not counts or next_pass is None or not is_steerable(view):
        raise Refused("no scale-in of a single ReplicaSet is coming any more")
    gone = victims(view, counts, costs)
    if not placement.nodes or not placement.keeps_spread(gone):
        raise Refused("that would break the zone spread" if placement.nodes else "the nodes can't be read")
    emptied, zones = placement.emptied_by(gone), placement.zones_without(gone)
    grace = max(pod.spec.grace_seconds for pod in chosen)
    within = int(descend(next_pass)[-1].after_seconds) + MARGIN + grace
    if emptied:
        result, summary = (
            f"empties {wording.names(emptied)}",
            f"Make scale-in empty {wording.plural(len(emptied), 'node')}",
        )
    else:
        result = "leaves " + wording.names([f"{count} in {zone}" for zone, count in sorted(zones.items())])
        summary = "Make scale-in keep the spread"
    goal = NodesEmptied(tuple(emptied)) if emptied else ReplicasAtMost(counts[-1])
    lasting = f"It covers today's pods only. The lasting remedy is {FOR_NODES if emptied else FOR_ZONES}."
    effect = Effect(f"Going to {counts[-1]} {result}. {lasting}", goal, within)
    return Draft(KIND, summary, effect, "No pod restarts. These pods go first, however busy they are.", steps)
