from collections.abc import Iterator

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.edits import Scale
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.replicas.findings import finding
from playbooks.situation.activity import enough_replicas
from playbooks.situation.keepers import keeper_of
from playbooks.situation.situation import Situation


def no_autoscaler(situation: Situation) -> Iterator[Finding]:
    """Nothing changes the count by itself."""
    workload, count = situation.workload, situation.replicas
    if situation.hpa or situation.scaled_object or workload is None or situation.chain.unseen_scalers:
        return
    keeper, enough = keeper_of(workload), enough_replicas(situation)
    hpas = or_empty(situation.world.hpas(situation.target.namespace))
    facts = {
        "workload": str(situation.workload_ref),
        "keeper": keeper.name if keeper else None,
        "enough": enough if enough and count and enough < count else None,
        "orphans": [hpa.name for hpa in hpas if hpa.cannot_find_target],
    }
    # A StatefulSet's replicas often hold data or a quorum, which usage says nothing about.
    edits = [Scale(enough)] if enough and facts["enough"] and workload.kind != kinds.STATEFUL_SET.name else []
    commands = [] if edits or not count else [wording.kubectl("scale", situation.workload_ref, "--replicas=COUNT")]
    role = Role.EXPLAINS if count == 0 else Role.HOLDS
    yield finding(situation, "workload.no-autoscaler", role, facts, edits=edits, commands=commands)
