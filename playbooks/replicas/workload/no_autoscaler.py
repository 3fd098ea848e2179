from collections.abc import Iterator

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.edits import Scale
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.replicas.findings import finding
from playbooks.views.workload.activity import enough_replicas
from playbooks.views.workload.deployers import deployer_of
from playbooks.views.workload.view import WorkloadView


def no_autoscaler(view: WorkloadView) -> Iterator[Finding]:
    """Nothing changes the count by itself."""
    workload, count = view.workload, view.replicas
    if view.hpa or view.scaled_object or workload is None or view.chain.unseen_scalers:
        return
    deployer, enough = deployer_of(workload), enough_replicas(view)
    hpas = or_empty(view.world.hpas(view.target.namespace))
    facts = {
        "workload": str(view.workload_ref),
        "keeper": deployer.name if deployer else None,
        "enough": enough if enough and count and enough < count else None,
        "orphans": [hpa.name for hpa in hpas if hpa.cannot_find_target],
    }
    # A StatefulSet's replicas often hold data or a quorum, which usage says nothing about.
    edits = [Scale(enough)] if enough and facts["enough"] and workload.kind != kinds.STATEFUL_SET.name else []
    commands = [] if edits or not count else [wording.kubectl("scale", view.workload_ref, "--replicas=COUNT")]
    role = Role.EXPLAINS if count == 0 else Role.HOLDS
    yield finding(view, "workload.no-autoscaler", role, facts, edits=edits, commands=commands)
