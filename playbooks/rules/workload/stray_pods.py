from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.foreign_pods import owner_labels
from playbooks.views.workload.view import WorkloadView


@rule("workload.stray-pods", applies_to=scopes.WORKLOAD, rank=Rank.SCALING_POLICY + 1)
def stray_pods(view: WorkloadView) -> Iterator[Found]:
    """Pods with the workload's labels have another owner, so they stay whatever its count is. A Job's pods are only
    a note.
    """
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
    yield Found(Role.NOTE if are_jobs else Role.HOLDS, facts)
