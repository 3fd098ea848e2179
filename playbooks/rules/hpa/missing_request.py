import re
from collections.abc import Iterator
from typing import Any

from playbooks.controllers.hpa.readings import Failure, Fault, request_of
from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.fixes.kinds.pod_delete import deleting
from playbooks.model import Metric, Pod, kinds
from playbooks.model.fix import Edit
from playbooks.model.meta import Path
from playbooks.model.steps import value_at
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.foreign_pods import owner_labels
from playbooks.rules.hpa.metric_failing import fault_role
from playbooks.views.manifest import Manifest
from playbooks.views.workload.view import WorkloadView


@rule("hpa.missing-request", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.METRIC_FAULT + 1)
def missing_request(view: WorkloadView) -> Iterator[Found]:
    """A container of one of the selected pods has no request for the resource, which makes a utilization metric
    fail.
    """
    for gauge in view.next_pass.failing if view.next_pass else ():
        metric, failure = gauge.metric, gauge.reading
        if not isinstance(failure, Failure) or failure.fault is not Fault.MISSING_REQUEST:
            continue
        pods = [pod for pod in view.pods or () if request_of(pod, metric) is None]
        containers = _lacking(pods, metric) or re.findall(r"in container (\S+)", failure.message)
        template = view.workload.spec.template if view.workload else None
        written = {each.name for each in template.spec.lasting_containers} if template else set(containers)
        own = {pod.name for pod in view.own_pods}
        are_finished = bool(pods) and all(pod.is_finished for pod in pods)
        facts = {
            "resource": metric.name,
            "containers": containers,
            "pods": [pod.name for pod in pods],
            "owners": owner_labels(view, [pod for pod in pods if pod.name not in own]),
            "injected": [
                name for name in _lacking([pod for pod in pods if pod.name in own], metric) if name not in written
            ],
            "are_finished": are_finished,
        }
        edit = deleting(pods) if are_finished else _application_only(view, metric, containers)
        yield Found(fault_role(view), facts, edits=[edit])


def _lacking(pods: list[Pod], metric: Metric) -> list[str]:
    containers = (each for pod in pods for each in pod.spec.lasting_containers if metric.container in ("", each.name))
    return sorted({each.name for each in containers if each.request(metric.name) is None})


def _application_only(view: WorkloadView, metric: Metric, lacking: list[str]) -> Edit | None:
    application = view.application
    if application is None or application in lacking or metric.container:
        return None
    return SetTarget(metric.key, metric.target_type, metric.target, application)


@missing_request.also(scopes.MANIFEST, template="hpa/missing_request_written.jinja")
def as_written(manifest: Manifest) -> Iterator[Found]:
    """A LimitRange may supply the request."""
    view = manifest.scaling
    if view is None or view.workload is None or (template := view.workload.spec.template) is None:
        return
    role = Role.NOTE if any(each.ref.kind == "LimitRange" for each in manifest.others) else Role.HOLDS
    for resource, only in _utilizations(manifest, view):
        counted = (each for each in template.spec.lasting_containers if only in ("", each.name))
        written = _containers(manifest, view)
        # The API server takes a limit for the request that is missing.
        limited = {each.get("name") for each in written.values() if value_at(each, ("resources", "limits", resource))}
        lacking = [each.name for each in counted if each.request(resource) is None and each.name not in limited]
        if lacking and (only or resource not in template.spec.resources.requests):
            at = next((path for path, each in written.items() if each.get("name") in lacking), ())
            facts = {"resource": resource, "containers": lacking, "scaler": str(manifest.ref)}
            yield Found(role, facts | {"at": at}, view.workload_ref)


def _containers(manifest: Manifest, view: WorkloadView) -> dict[Path, Any]:
    """As written, each by its path."""
    workloads = (each for each in manifest.others if each.ref == view.workload_ref)
    paths = [("spec", "template", "spec", key) for key in ("containers", "initContainers")]
    return {(*path, at): e for each in workloads for path in paths for at, e in enumerate(each.at(*path) or ())}


def _utilizations(manifest: Manifest, view: WorkloadView) -> list[tuple[str, str]]:
    """Each resource, with the one container that counts, if it is only one."""
    if view.hpa and manifest.ref.kind == kinds.HPA.name:
        return [(each.name, each.container) for each in view.hpa.metrics if each.target_type == "Utilization"]
    triggers = enumerate(view.scaled_object.spec.triggers if view.scaled_object else ())
    return [
        (each.type, each.metadata.get("containerName", ""))
        for at, each in triggers
        if each.is_resource
        and "Utilization" in (manifest.at("spec", "triggers", at, "metricType"), each.metadata.get("type"))
    ]
