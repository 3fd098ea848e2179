from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.kinds.workload_scale import Scale
from playbooks.model import kinds, or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.activity import enough_replicas
from playbooks.views.workload.deployers import deployer_of
from playbooks.views.workload.view import WorkloadView


@rule("workload.no-autoscaler", applies_to=scopes.WORKLOAD, rank=Rank.SCALING_POLICY)
def no_autoscaler(view: WorkloadView) -> Iterator[Found]:
    """No HPA or ScaledObject manages the count, so nothing changes it."""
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
    yield Found(role, facts, edits=edits, commands=commands)
