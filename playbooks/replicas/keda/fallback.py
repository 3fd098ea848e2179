from collections.abc import Iterator

from playbooks import wording
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.view import WorkloadView


def fallback(view: WorkloadView) -> Iterator[Finding]:
    """A trigger keeps failing, so KEDA serves a made-up figure and the HPA looks healthy."""
    owner = view.scaled_object
    if owner is None or not owner.is_falling_back or owner.is_frozen:
        return
    failing = {name: each.number_of_failures for name, each in owner.status.health.items() if each.status == "Failing"}
    facts = {
        "scaled_object": owner.name,
        "triggers": [f"{name} ({wording.plural(failures, 'failure')})" for name, failures in failing.items()],
        "replicas": owner.spec.fallback.replicas if owner.spec.fallback else None,
        "behavior": owner.spec.fallback.behavior if owner.spec.fallback else "static",
    }
    commands = [wording.kubectl("describe", view.world.ref(owner))]
    yield finding(view, "keda.fallback", Role.HOLDS, facts, commands=commands)
