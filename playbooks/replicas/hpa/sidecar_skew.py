from playbooks import wording
from playbooks.model.edits import SetTarget
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.containers import application_container
from playbooks.views.workload.metric import MeasuredMetric

# The application's own figure must be this far below the pod's: every sidecar adds a little.
MOST_APPLICATION_SHARE = 0.7


def sidecar_skew(measured: MeasuredMetric) -> Finding | None:
    """A sidecar, not the application, drives the pod's figure."""
    metric, view, current = measured.metric, measured.view, measured.next_pass.current
    pod = next((pod for pod in measured.census.counted if len(pod.spec.lasting_containers) > 1), None)
    if metric.type != "Resource" or pod is None or measured.proposal.replicas < current:
        return None
    application = application_container(pod, view.workload)
    if application is None:
        return None
    edit = SetTarget(metric.key, metric.target_type, metric.target, application)
    alone = measured.asks_with(edit)
    if alone is None or alone.replicas >= current or alone.ratio > MOST_APPLICATION_SHARE * measured.proposal.ratio:
        return None
    facts = {
        "application": application,
        "sidecars": [each.name for each in pod.spec.lasting_containers if each.name != application],
        "application_value": wording.figure(metric, alone.value),
        "application_asks_for": alone.replicas,
        "is_utilization": metric.target_type == "Utilization",
    }
    return finding(view, "hpa.sidecar-skew", Role.HOLDS, measured.facts | facts, edits=[edit])
