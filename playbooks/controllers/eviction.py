"""Whether disruption budgets refuse an eviction. Upstream: pkg/registry/core/pod/storage/eviction.go."""

from collections.abc import Iterable

from playbooks.model import Pod
from playbooks.model.attachments import DisruptionBudget


def refusing_budgets(
    pod: Pod, budgets: Iterable[DisruptionBudget], *, in_autoscalers_simulation: bool = False
) -> list[DisruptionBudget]:
    """The Eviction API and Karpenter know of AlwaysAllow. Cluster Autoscaler's simulation doesn't."""
    covering = [budget for budget in budgets if budget.covers(pod)]
    if len(covering) != 1:
        return covering  # the API refuses a pod that has two budgets, whatever they allow
    always_allows = covering[0].spec.unhealthy_pod_eviction_policy == "AlwaysAllow" and not in_autoscalers_simulation
    is_exempt = always_allows and not pod.is_ready
    return covering if covering[0].allows_none and not is_exempt else []
