from playbooks import wording
from playbooks.model.edits import SetTarget
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.holding import Holding
from playbooks.situation.containers import application_container

# The application's own figure must be this far below the pod's: every sidecar adds a little.
MOST_APPLICATION_SHARE = 0.7


def sidecar_skew(holding: Holding) -> Finding | None:
    """A sidecar, not the application, drives the pod's figure."""
    metric, situation, current = holding.metric, holding.situation, holding.next_pass.current
    pod = next((pod for pod in holding.census.counted if len(pod.spec.lasting_containers) > 1), None)
    if metric.type != "Resource" or pod is None or holding.proposal.replicas < current:
        return None
    application = application_container(pod, situation.workload)
    if application is None:
        return None
    edit = SetTarget(metric.key, metric.target_type, metric.target, application)
    alone = holding.asks_with(edit)
    if alone is None or alone.replicas >= current or alone.ratio > MOST_APPLICATION_SHARE * holding.proposal.ratio:
        return None
    facts = {
        "application": application,
        "sidecars": [each.name for each in pod.spec.lasting_containers if each.name != application],
        "application_value": wording.figure(metric, alone.value),
        "application_asks_for": alone.replicas,
        "is_utilization": metric.target_type == "Utilization",
    }
    return finding(situation, "hpa.sidecar-skew", Role.HOLDS, holding.facts | facts, edits=[edit])
