from collections.abc import Iterator

from playbooks import wording
from playbooks.fleet.node_view import NodeView
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding


def pdb(view: NodeView) -> Iterator[Finding]:
    """A disruption budget allows no eviction, or two select one pod, which the Eviction API refuses."""
    blocked: dict[tuple[str, ...], tuple[list[DisruptionBudget], list[Pod]]] = {}
    for pod in (each for each in view.work if each.is_live):
        budgets = view.budgets_of(pod)
        if len(budgets) > 1 or any(_refuses(view, budget, pod) for budget in budgets):
            blocked.setdefault((pod.namespace, *(each.name for each in budgets)), (budgets, []))[1].append(pod)
    for budgets, pods in blocked.values():
        status, ref = budgets[0].status, view.world.ref(budgets[0])
        facts = {
            "budgets": [f"{each.namespace}/{each.name}" for each in budgets],
            "pods": [pod.path for pod in pods],
            "rule": budgets[0].rule,
            "healthy": status.current_healthy if status else 0,
            "expected": status.expected_pods if status else 0,
        }
        yield finding(view, "node.pdb", Role.HOLDS, facts, subject=ref, commands=[wording.kubectl("describe", ref)])


def _refuses(view: NodeView, budget: DisruptionBudget, pod: Pod) -> bool:
    """Cluster Autoscaler's simulation doesn't know of AlwaysAllow; Karpenter and the eviction itself do."""
    is_exempt = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow" and not pod.is_ready
    return budget.allows_none and not (is_exempt and (view.is_karpenters or view.is_leaving))
