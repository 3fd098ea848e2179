import json
from collections.abc import Iterator
from difflib import get_close_matches

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import default_subject, finding
from playbooks.views.workload.view import WorkloadView

CODE = "hpa.target-missing"


def target_missing(view: WorkloadView) -> Iterator[Finding]:
    """The autoscaler's target doesn't resolve to a scale with a selector."""
    if not view.is_target_missing:
        return
    target, hpa = view.chain.workload_name, view.hpa
    conditions = [hpa.status.condition(name) for name in ("AbleToScale", "ScalingActive")] if hpa else []
    error = next((each.message for each in conditions if each.reason in ("FailedGetScale", "InvalidSelector")), "")
    kind = next((kind for kind in kinds.WORKLOAD_KINDS if kind.name.lower() == target.kind.lower()), None)
    present = list(view.world.workloads_by_name(kind, view.target.namespace)) if kind else []
    near = get_close_matches(target.name, present, n=3, cutoff=0.5)
    commands = []
    if kind and near and not view.workload and not view.is_keda_owned:
        meant = {"apiVersion": kind.api_version, "kind": kind.name, "name": near[0]}
        patch = json.dumps({"spec": {"scaleTargetRef": meant}})
        commands = [wording.kubectl("patch", default_subject(view, CODE), "--type=merge", "-p", patch)]
    facts = {
        "kind": target.kind,
        "target": target.name,
        "api_version": target.api_version,
        "error": error,
        "near": near,
        "exists": view.workload is not None,
        "lacks_selector": view.workload is not None and view.selector is None,
    }
    yield finding(view, CODE, Role.HOLDS, facts, commands=commands)
