import re
from collections.abc import Iterator
from typing import Any

from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.fixes.kinds.keda_patch import IdleCountAsMinimum
from playbooks.model import Hpa, ScaledObject, kinds
from playbooks.model.fix import Edit
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.manifest import Manifest
from playbooks.views.workload.view import WorkloadView


@rule("keda.misconfigured", applies_to=scopes.SCALED_OBJECT, rank=Rank.CONTROLLER_STOPPED + 2)
def misconfigured(view: WorkloadView) -> Iterator[Found]:
    """The ScaledObject's settings contradict each other, or the HPA that KEDA generates from them."""
    owner, hpa = view.scaled_object, view.hpa
    if owner is None or owner.is_frozen or view.is_target_missing:
        return
    problem = _problem(view, owner)
    if problem is None:
        return
    spec, ready = owner.spec, owner.status.condition("Ready")
    facts: dict[str, Any] = {
        "problem": problem,
        "scaled_object": owner.name,
        "minimum": spec.min_replica_count,
        "maximum": spec.max_replica_count,
        "idle": spec.idle_replica_count,
        "error": ready.message if ready.is_false else "",
        "hpa_bounds": [hpa.spec.min_replicas, hpa.spec.max_replicas] if hpa else None,
    }
    edits: dict[str, Edit] = {
        "swapped": SetBounds(spec.max_replica_count, spec.min_replica_count),
        "idle-above-zero": IdleCountAsMinimum(),
    }
    # These only stop the last step down, so they hold nothing while the HPA is above its minimum.
    is_last_step = problem in ("idle-above-zero", "never-idle", "always-active")
    is_early = is_last_step and (view.replicas or 0) > max(1, spec.min_replica_count)
    role = Role.NOTE if is_early else Role.HOLDS
    yield Found(role, facts, edits=[] if is_early else [edits.get(problem)])


def _problem(view: WorkloadView, owner: ScaledObject) -> str | None:
    spec, hpa, ready = owner.spec, view.hpa, owner.status.condition("Ready")
    idle = spec.idle_replica_count
    if spec.min_replica_count > spec.max_replica_count:
        return "swapped"
    if idle is not None and idle >= spec.min_replica_count:
        return "idle-not-below-minimum"
    if ready.is_false and not ready.reason.endswith(("TriggerError", "ScalingDegraded")) and "HPA" not in ready.reason:
        return "rejected"
    bounds = max(1, spec.min_replica_count), spec.max_replica_count
    if hpa and (hpa.spec.min_replicas, hpa.spec.max_replicas) != bounds:
        return "stale-hpa"
    if idle:
        return "idle-above-zero"
    resources = [trigger.is_resource for trigger in spec.triggers]
    if owner.idle_count == 0 and any(resources) and all(resources):
        return "never-idle"
    return "always-active" if owner.idle_count == 0 and any(resources) and _is_before_2_11(hpa) else None


def _is_before_2_11(hpa: Hpa | None) -> bool:
    """KEDA writes its version on the HPAs that it generates."""
    found = re.match(r"v?2\.(\d{1,3})\.", hpa.metadata.labels.get("app.kubernetes.io/version", "")) if hpa else None
    return found is not None and int(found[1]) < 11


@misconfigured.also(scopes.MANIFEST)
def as_written(manifest: Manifest) -> Iterator[Found]:
    if manifest.scaling and manifest.ref.kind == kinds.SCALED_OBJECT.name:
        for found in misconfigured(manifest.scaling):
            problem = found.facts["problem"]
            # Without a minimum written, nobody meant it to reach zero.
            is_unmeant = problem == "never-idle" and manifest.at("spec", "minReplicaCount") is None
            at = ("spec", "idleReplicaCount" if problem.startswith("idle") else "minReplicaCount")
            yield Found(Role.NOTE if is_unmeant else Role.HOLDS, found.facts | {"count": None, "at": at})
