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


def closing_loss(budget: DisruptionBudget, pods: int) -> int | None:
    """How many of these pods must be gone for good until it allows no eviction. maxUnavailable follows the count."""
    written = str(budget.spec.min_available)
    if not written.removesuffix("%").isdecimal() or not (kept := int(written.removesuffix("%"))):
        return None
    if not written.endswith("%"):
        return max(0, pods - kept)
    # A percentage is rounded up, so a whole pod must fit in the rest.
    return max(0, pods - 99 // (100 - kept)) if kept < 100 else 0
