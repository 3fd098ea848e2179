import re
from collections.abc import Iterator
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge
from playbooks.controllers.hpa.readings import Failure, Fault
from playbooks.model import Unread, or_empty
from playbooks.model.cluster import ApiService
from playbooks.rules import Found, Rank, rule, scopes
from playbooks.rules.hpa.metric_failing import fault_role
from playbooks.views.workload.view import WorkloadView

# What the controller reports when the API itself, not one metric, is at fault.
_API_DOWN = re.compile(
    r"currently unable to handle the request|no known available metric versions|no custom metrics API"
    r"|could not find the requested resource \(get pods\.metrics\.k8s\.io\)"
)


@rule("hpa.metrics-api", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.METRIC_FAULT)
def metrics_api(view: WorkloadView) -> Iterator[Found]:
    """The API behind a failing metric is down, isn't registered, or is served by another product."""
    by_group: dict[str, list[Gauge]] = {}
    for gauge in view.next_pass.failing if view.next_pass else ():
        if isinstance(gauge.reading, Failure) and gauge.reading.fault is Fault.NO_VALUE:
            by_group.setdefault(gauge.metric.api_group, []).append(gauge)
    for group, gauges in by_group.items():
        registered = view.world.api_services()
        services = [service for service in or_empty(registered) if service.spec.group == group]
        is_known = not isinstance(registered, Unread) and not view.world.is_partial
        if services:
            problem = _problem_with(services, is_keda_metric=view.is_keda_owned)
        elif is_known:
            problem = {"problem": "absent"}
        else:
            messages = (gauge.reading.message for gauge in gauges if isinstance(gauge.reading, Failure))
            problem = {"problem": "silent"} if any(map(_API_DOWN.search, messages)) else {}
        if problem:
            facts = {"group": group, "metrics": [gauge.metric.label for gauge in gauges], **problem}
            subject = view.world.ref(services[0]) if services else None
            look = wording.kubectl_words("get", "apiservice", *(service.name for service in services))
            role = fault_role(view)
            yield Found(role, facts, subject=subject, commands=[look])


def _problem_with(services: list[ApiService], *, is_keda_metric: bool) -> dict[str, Any]:
    service = services[0]
    backend = f"{service.spec.service.namespace}/{service.spec.service.name}" if service.spec.service else ""
    facts = {"api_service": service.name, "backend": backend}
    if all(each.status.condition("Available").is_false for each in services):
        available = service.status.condition("Available")
        return facts | {"problem": "down", "reason": available.reason, "error": available.message}
    # A cluster has one external metrics API, and KEDA serves only the metrics of its own HPAs.
    if service.spec.group.startswith("external.") and backend and ("keda" in backend) != is_keda_metric:
        return facts | {"problem": "taken", "is_keda_metric": is_keda_metric}
    return {}
