import math
from collections.abc import Iterator

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.edits import Scale
from playbooks.model.metrics import Metric
from playbooks.model.report import Finding, Role
from playbooks.model.selector import EVERYTHING
from playbooks.model.world import or_empty
from playbooks.replay.readings import request_of
from playbooks.replicas.findings import finding
from playbooks.replicas.hpa.at_min import REDUNDANT
from playbooks.situation.keepers import keeper_of
from playbooks.situation.situation import Situation

# The share of its requests that a remaining pod may use, should all usage move to it.
_ROOM = (Metric("Resource", "cpu", "Utilization", 60), Metric("Resource", "memory", "Utilization", 90))


def no_autoscaler(situation: Situation) -> Iterator[Finding]:
    """Nothing changes the count by itself."""
    workload, count = situation.workload, situation.replicas
    if situation.hpa or situation.scaled_object or workload is None or situation.chain.unseen_scalers:
        return
    keeper, enough = keeper_of(workload), _enough(situation)
    hpas = or_empty(situation.world.hpas(situation.target.namespace))
    facts = {
        "workload": str(situation.workload_ref),
        "keeper": keeper.name if keeper else None,
        "enough": enough if enough and count and enough < count else None,
        "orphans": [hpa.name for hpa in hpas if hpa.status.condition("AbleToScale").reason == "FailedGetScale"],
    }
    # A StatefulSet's replicas often hold data or a quorum, which usage says nothing about.
    edits = [Scale(enough)] if enough and facts["enough"] and workload.kind != kinds.STATEFUL_SET.name else []
    commands = [] if edits or not count else [wording.kubectl("scale", situation.workload_ref, "--replicas=COUNT")]
    role = Role.EXPLAINS if count == 0 else Role.HOLDS
    yield finding(situation, "workload.no-autoscaler", role, facts, edits=edits, commands=commands)


def _enough(situation: Situation) -> int | None:
    """The count that today's usage needs; None unless every pod is ready and measured."""
    pods = [pod for pod in situation.own_pods if pod.is_live]
    if len(pods) <= REDUNDANT or not all(pod.is_ready for pod in pods):
        return None
    samples = situation.world.pod_metrics(situation.target.namespace, situation.selector or EVERYTHING)
    by_pod = {sample.name: sample for sample in or_empty(samples)}
    needs = [REDUNDANT]
    for metric in _ROOM:
        usages = [by_pod[pod.name].usage(metric.name) if pod.name in by_pod else None for pod in pods]
        requests = [request_of(pod, metric) for pod in pods]
        if None in usages or not all(requests):
            return None
        percent = 100 * sum(filter(None, usages)) / sum(filter(None, requests))
        needs.append(math.ceil(len(pods) * percent / metric.target))
    return max(needs)
