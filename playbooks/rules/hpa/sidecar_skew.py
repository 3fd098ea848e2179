from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.targets import asks_with
from playbooks.views.workload.containers import application_container
from playbooks.views.workload.metric import MeasuredMetric

# The application's own figure must be this far below the pod's: every sidecar adds a little.
MOST_APPLICATION_SHARE = 0.7


@rule("hpa.sidecar-skew", applies_to=scopes.METRIC_DISTORTION, rank=Rank.METRIC_FAULT + 5)
def sidecar_skew(measured: MeasuredMetric) -> Iterator[Found]:
    """A sidecar drives the pod's figure: the application alone is at 70% of it or less, and would release replicas.
    A container counts as a sidecar if it is injected, native, named like a helper, or has under a quarter of the
    application's requests.
    """
    metric, view, current = measured.metric, measured.view, measured.next_pass.current
    pod = next((pod for pod in measured.census.counted if len(pod.spec.lasting_containers) > 1), None)
    if metric.type != "Resource" or pod is None or measured.proposal.replicas < current:
        return
    application = application_container(pod, view.workload)
    if application is None:
        return
    edit = SetTarget(metric.key, metric.target_type, metric.target, application)
    alone = asks_with(measured, edit)
    if alone is None or alone.replicas >= current or alone.ratio > MOST_APPLICATION_SHARE * measured.proposal.ratio:
        return
    facts = {
        "application": application,
        "sidecars": [each.name for each in pod.spec.lasting_containers if each.name != application],
        "application_value": wording.figure(metric, alone.value),
        "application_asks_for": alone.replicas,
        "is_utilization": metric.target_type == "Utilization",
    }
    yield Found(Role.HOLDS, measured.facts | facts, edits=[edit])
