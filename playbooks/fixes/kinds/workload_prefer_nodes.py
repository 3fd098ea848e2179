"""Makes a workload's new pods prefer some nodes."""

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
from playbooks.fixes.kinds.node_label import STEERS_ONLY
from playbooks.fixes.patches import patch_of
from playbooks.fixes.safety.restarts import restartable
from playbooks.model import kinds, or_empty
from playbooks.model.placement import PREFERRED
from playbooks.model.steps import Change
from playbooks.views.workload.view import WorkloadView

KIND = FixKind(
    name="workload.prefer-nodes",
    does="It adds a preferred node affinity, which restarts the pods. That steers where new pods go, and not which"
    " pods a scale-in takes.",
    never="It never acts during a rollout, or where the strategy would stop every pod at once.",
    undoable=Undoable.YES,
    removes=removal.nothing,
    needs=may("patch", *kinds.SCALABLE),
)


class PreferNodes(StoredEdit, frozen=True, tag="prefer-nodes"):
    key: str
    value: str


@builds(PreferNodes, on=WorkloadView)
def prefer_nodes(view: WorkloadView, edit: PreferNodes) -> Draft:
    workload, template = restartable(view)
    if not any(node.metadata.labels.get(edit.key) == edit.value for node in or_empty(view.world.nodes())):
        raise Refused(f"no node has the label {edit.key}={edit.value}")
    present = template.spec.affinity.node_affinity.preferred or []
    term = {
        "weight": 100,
        "preference": {"matchExpressions": [{"key": edit.key, "operator": "In", "values": [edit.value]}]},
    }
    if term in present:
        raise Refused("it prefers those nodes already")
    document = {"spec": {"template": {"spec": {"affinity": workload.written_affinity}}}}
    change = Change.setting(
        document, ("spec", "template", "spec", "affinity", "nodeAffinity", PREFERRED), [*present, term]
    )
    return Draft(
        KIND,
        f"Prefer nodes with {edit.key}={edit.value}",
        Effect(f"New pods go to those nodes while they have room. {STEERS_ONLY}"),
        "Restarts every pod. Pods packed on the preferred nodes are the first that the next scale-in takes.",
        (patch_of(view.world, workload, change),),
        workload,
    )
