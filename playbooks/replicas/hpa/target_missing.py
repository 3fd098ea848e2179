import json
from collections.abc import Iterator
from difflib import get_close_matches

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import default_subject, finding
from playbooks.situation.situation import Situation

CODE = "hpa.target-missing"


def target_missing(situation: Situation) -> Iterator[Finding]:
    """The autoscaler's target doesn't resolve to a scale with a selector."""
    if not situation.is_target_missing:
        return
    target, hpa = situation.chain.workload_name, situation.hpa
    conditions = [hpa.status.condition(name) for name in ("AbleToScale", "ScalingActive")] if hpa else []
    error = next((each.message for each in conditions if each.reason in ("FailedGetScale", "InvalidSelector")), "")
    kind = next((kind for kind in kinds.WORKLOAD_KINDS if kind.name.lower() == target.kind.lower()), None)
    present = list(situation.world.workloads_by_name(kind, situation.target.namespace)) if kind else []
    near = get_close_matches(target.name, present, n=3, cutoff=0.5)
    commands = []
    if kind and near and not situation.workload and not situation.is_keda_owned:
        meant = {"apiVersion": kind.api_version, "kind": kind.name, "name": near[0]}
        patch = json.dumps({"spec": {"scaleTargetRef": meant}})
        commands = [wording.kubectl("patch", default_subject(situation, CODE), "--type=merge", "-p", patch)]
    facts = {
        "kind": target.kind,
        "target": target.name,
        "api_version": target.api_version,
        "error": error,
        "near": near,
        "exists": situation.workload is not None,
        "lacks_selector": situation.workload is not None and situation.selector is None,
    }
    yield finding(situation, CODE, Role.HOLDS, facts, commands=commands)
