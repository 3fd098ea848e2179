from collections.abc import Iterator

from playbooks import wording
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule("keda.fallback", applies_to=scopes.SCALED_OBJECT, rank=Rank.CONTROLLER_STOPPED + 6)
def fallback(view: WorkloadView) -> Iterator[Found]:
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
    yield Found(Role.HOLDS, facts, commands=commands)
