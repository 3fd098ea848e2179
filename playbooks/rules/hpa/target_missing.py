import json
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.unread import Unread
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.manifest import Manifest
from playbooks.views.workload.view import WorkloadView


@rule("hpa.target-missing", applies_to=scopes.WORKLOAD, rank=Rank.CONTROLLER_STOPPED)
def target_missing(view: WorkloadView) -> Iterator[Found]:
    """The workload that the HPA names doesn't exist, or has no selector."""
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
        commands = [wording.kubectl("patch", view.scaler_ref, "--type=merge", "-p", patch)]
    facts = {
        "kind": target.kind,
        "target": target.name,
        "api_version": target.api_version,
        "error": error,
        "near": near,
        "exists": view.workload is not None,
        "lacks_selector": view.workload is not None and view.selector is None,
    }
    yield Found(Role.HOLDS, facts, commands=commands)


@target_missing.also(scopes.MANIFEST)
def as_written(manifest: Manifest) -> Iterator[Found]:
    """Where no workload at all was given, they are probably in other files."""
    if (
        (view := manifest.scaling) is None
        or view.workload
        or (isinstance(view.chain.workload, Unread) and view.chain.workload.is_failure)
    ):
        return
    target, present = view.chain.workload_name, [each.ref for each in manifest.others if each.is_workload]
    is_built_in = any(target.kind.lower() == kind.name.lower() for kind in kinds.WORKLOAD_KINDS)
    if is_built_in and view.workload_ref not in present:
        near = get_close_matches(target.name, [each.name for each in present], n=3, cutoff=0.5)
        facts: dict[str, Any] = {
            "kind": target.kind,
            "target": target.name,
            "api_version": target.api_version,
            "near": near,
        }
        facts |= {"error": "", "exists": False, "lacks_selector": False, "at": ("spec", "scaleTargetRef")}
        may_be_rendered = any(each.ref.kind in ("HelmRelease", "Application") for each in manifest.others)
        yield Found(Role.HOLDS if present and not may_be_rendered else Role.NOTE, facts)
