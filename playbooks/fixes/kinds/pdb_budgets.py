"""Lets a disruption budget allow one eviction, and gives a system workload a budget."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from playbooks.fixes import AnyTarget, Draft, Effect, FixKind, Refused, StoredEdit, Undoable, builds, may, removal
from playbooks.fixes.patches import patch_of
from playbooks.fixes.safety.restarts import workload_of
from playbooks.model import kinds, or_empty
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.fix import Fix, Removal
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.steps import Change, CreateBudget, Patch
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.views.workload.activity import REDUNDANT
from playbooks.views.workload.owners import workload_of_pod
from playbooks.views.workload.view import WorkloadView


def nodes_covered(world: World, budget: Ref) -> set[str]:
    return {pod.spec.node_name for pod in _covered(world, _budget(world, budget))} - {""}


def keeps_a_fixed_count(fix: Fix) -> bool:
    """Then the budget closes again as soon as the workload shrinks."""
    changes = (change for step in fix.steps if isinstance(step, Patch) for change in step.changes)
    return any(each.path == ("spec", "minAvailable") and each.after is not None for each in changes)


SET = FixKind(
    name="pdb.set-budget",
    does="It changes a budget that allows no eviction, although all its pods are Ready, so that it allows one.",
    never="It never changes a budget that an operator owns, or one that could then leave a workload with no Ready pod.",
    undoable=Undoable.YES,
    removes=lambda world, fix: Removal(instances=len(nodes_covered(world, fix.request.target))),
    needs=may("patch", kinds.BUDGET),
)
CREATE = FixKind(
    name="pdb.create",
    does="It gives a workload in kube-system a budget that allows one eviction, without which Cluster Autoscaler "
    "won't move its pods. Undo deletes that budget.",
    never="It never covers a workload with fewer than two Ready pods, one that an operator owns, or pods that "
    "have a budget.",
    undoable=Undoable.YES,
    removes=removal.nodes_of_workload,
    needs=(*may("create", kinds.BUDGET), *may("delete", kinds.BUDGET)),
)


class AllowOne(StoredEdit, frozen=True, tag="allow-one"):
    pass


class CoverWithBudget(StoredEdit, frozen=True, tag="cover-with-budget"):
    pass


@builds(AllowOne, on=AnyTarget)
def allow_one(asked: AnyTarget, _: AllowOne) -> Draft:
    world, target = asked
    budget = _budget(world, target)
    status, pods, meta = budget.status, _covered(world, budget), budget.metadata
    manager = meta.labels.get("app.kubernetes.io/managed-by", "")
    if owner := next((f"{each.kind} {each.name}" for each in meta.owner_references), manager * ("operator" in manager)):
        raise Refused(f"{target} belongs to {owner}, so change it there", is_advice=True)
    if status is None or not budget.allows_none or not pods:
        raise Refused(f"{target} isn't holding any pod")
    if status.current_healthy < status.expected_pods:
        raise Refused("some of its pods aren't Ready, which is what a budget is for")
    if any(
        other is not budget and other.covers(pod) for other in or_empty(world.budgets(target.namespace)) for pod in pods
    ):
        raise Refused("another budget covers its pods, and the Eviction API refuses such pods")
    ready = Counter[Ref | None]()
    for pod in pods:
        ready[workload_of_pod(world, pod)] += pod.is_ready
    # Files may hold only some of a workload's pods.
    fewest = status.current_healthy if world.is_partial and len(ready) == 1 else min(ready.values())
    if fewest < REDUNDANT:
        raise Refused("an eviction would leave a workload with no Ready pod")
    rule = _one_eviction(world, ready, status.current_healthy)
    wanted = {"minAvailable": None, "maxUnavailable": None} | rule
    present = {"minAvailable": budget.spec.min_available, "maxUnavailable": budget.spec.max_unavailable}
    changes = [Change(("spec", key), present[key], value) for key, value in wanted.items() if present[key] != value]
    effect = Effect("Its pods may then be moved, and no longer hold their nodes.")
    patch = patch_of(world, budget, *changes)
    return Draft(SET, f"Let budget {budget.name} allow one eviction", effect, _risk_of(rule), (patch,), budget)


@builds(CoverWithBudget, on=WorkloadView)
def cover(view: WorkloadView, _: CoverWithBudget) -> Draft:
    world, workload = view.world, workload_of(view)
    selector, budgets = workload.spec.selector, world.budgets(workload.namespace)
    if isinstance(budgets, Unread) and budgets.is_failure:
        raise Refused(f"the disruption budgets can't be read: {budgets.reason}")
    if workload.namespace != "kube-system":
        raise Refused("only pods in kube-system need a budget to be moved")
    if selector is None or selector.match_expressions or not selector.match_labels or workload.metadata.controller:
        raise Refused(f"{view.workload_ref} has no plain selector, or belongs to an operator")
    pods = [pod for pod in view.pods or () if pod.is_live]
    if any(each.name == workload.name or any(map(each.covers, pods)) for each in or_empty(budgets)):
        raise Refused("a budget of that name, or for those pods, exists")
    if any(workload_of_pod(world, pod) != view.workload_ref for pod in pods):
        raise Refused("its selector also matches another workload's pods")
    ready = workload.status.ready_replicas if workload.status else 0
    if ready < max(REDUNDANT, workload.spec.replicas or 0):
        raise Refused("it needs two pods or more, all of them Ready")
    rule = _one_eviction(world, [view.workload_ref], ready)
    spec = {"selector": {"matchLabels": selector.match_labels}} | rule
    step = CreateBudget(Ref(world.cluster, kinds.BUDGET.name, workload.namespace, workload.name), spec)
    effect = Effect("Cluster Autoscaler may then move its pods. No pod restarts now.")
    return Draft(CREATE, f"Give {workload.name} a disruption budget", effect, _risk_of(rule), (step,))


def _one_eviction(world: World, workloads: Iterable[Ref | None], ready: int) -> dict[str, Any]:
    """maxUnavailable follows the count, but needs a scalable owner, and would let an only pod go."""

    def stays_redundant(ref: Ref | None) -> bool:
        if ref is None or not any(ref.kind == kind.name for kind in kinds.WORKLOAD_KINDS):
            return False
        hpas = world.hpas(ref.namespace)
        if isinstance(hpas, Unread) and hpas.is_failure:
            return False
        return all((e.spec.min_replicas or 1) >= REDUNDANT for e in or_empty(hpas) if e.targets(ref.kind, ref.name))

    return {"maxUnavailable": 1} if all(map(stays_redundant, workloads)) else {"minAvailable": ready - 1}


def _risk_of(rule: dict[str, Any]) -> str:
    if (kept := rule.get("minAvailable")) is None:
        return "One pod at a time may be evicted, so the workload may be one pod short while a node is drained."
    return (
        f"All but {kept} of the pods may be evicted at once: one today, and more as the workload grows. "
        f"If it shrinks to {kept}, the budget holds its nodes again."
    )


def _budget(world: World, ref: Ref) -> DisruptionBudget:
    budgets = world.budgets(ref.namespace)
    if found := next((each for each in or_empty(budgets) if each.name == ref.name), None):
        return found
    raise Gone(ref, budgets if isinstance(budgets, Unread) else None)


def _covered(world: World, budget: DisruptionBudget) -> list[Pod]:
    pods = world.pods_matching(budget.namespace, budget.spec.selector) if budget.spec.selector is not None else ()
    if isinstance(pods, Unread):
        raise Gone(f"the pods of {world.ref(budget)}", pods)
    return [pod for pod in pods if pod.is_live]
