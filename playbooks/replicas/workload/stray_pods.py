from collections.abc import Iterator

from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.hpa.foreign_pods import owner_labels
from playbooks.views.workload.view import WorkloadView


def stray_pods(view: WorkloadView) -> Iterator[Finding]:
    """Pods that carry the workload's labels but have another owner stay, whatever its count."""
    pods = [pod for pod in view.foreign_pods if pod.is_live]
    if not pods:
        return
    are_jobs = all(pod.metadata.controller and pod.metadata.controller.kind == "Job" for pod in pods)
    facts = {
        "pods": [pod.name for pod in pods],
        "owners": owner_labels(view, pods),
        "selector": str(view.selector or ""),
        "workload": str(view.workload_ref),
    }
    yield finding(view, "workload.stray-pods", Role.NOTE if are_jobs else Role.HOLDS, facts)
