import math
import re
from collections.abc import Iterator
from datetime import timedelta

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import is_movable
from playbooks.controllers.eviction import refusing_budgets
from playbooks.controllers.karpenter.consolidation import Move
from playbooks.controllers.karpenter.pods import is_budgeted
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.fixes.kinds.pdb_budgets import AllowOne
from playbooks.model import Pod, Unread, kinds, or_empty
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.fix import FixRequest
from playbooks.model.selector import EVERYTHING
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.autoscaler.loop import Loop
from playbooks.views.manifest import Manifest
from playbooks.views.node.view import NodeView
from playbooks.views.workload.deployers import editable

PACING = timedelta(minutes=10)
_BLAMED = re.compile(r"prevents pod evictions|multiple PDBs|not enough pod disruption budget", re.IGNORECASE)


@rule("node.pdb", applies_to=scopes.STAYING_NODE | scopes.LEAVING_NODE, rank=Rank.POD_BLOCKER + 4, link="pods")
def pdb(view: NodeView) -> Iterator[Found]:
    """A disruption budget allows no eviction, or two budgets select one pod, which the Eviction API refuses."""
    blocked: dict[tuple[str, ...], tuple[list[DisruptionBudget], list[Pod]]] = {}
    is_simulated = not view.is_karpenters and not view.is_leaving
    pods = list(filter(is_movable, view.counted)) if is_simulated else view.work
    if view.is_karpenters:
        pods = list(filter(is_budgeted, view.karpenter.pods))
    for pod in sorted((each for each in pods if each.is_live), key=lambda each: each.path):
        if budgets := refusing_budgets(pod, view.budgets_of(pod), in_autoscalers_simulation=is_simulated):
            blocked.setdefault((pod.namespace, *(each.name for each in budgets)), (budgets, []))[1].append(pod)
    if not blocked and any(isinstance(view.world.budgets(pod.namespace), Unread) for pod in pods):
        yield from _reported(view)
    for budgets, pods in blocked.values():
        status, ref = budgets[0].status, view.world.ref(budgets[0])
        facts = {
            "budgets": [f"{each.namespace}/{each.name}" for each in budgets],
            "pods": [pod.path for pod in pods],
            "rule": budgets[0].rule,
            "healthy": status.current_healthy if status else 0,
            "expected": status.expected_pods if status else 0,
            "is_daemon": pods[0].is_daemon,
            "is_karpenters": view.is_karpenters,
            "selects_primary": _selects_only_a_primary(view, budgets[0], pods[0]),
        }
        role = Role.WAITS if len(budgets) == 1 and _is_pacing(view, budgets[0]) else Role.HOLDS
        would_help = role is Role.HOLDS and (view.is_leaving or not _stays_anyway(view))
        edits = [FixRequest(ref, AllowOne())] if would_help else []
        yield Found(role, facts, subject=ref, edits=edits, commands=[wording.kubectl("describe", ref)])


@pdb.also(scopes.DRIFTED_NODE)
def against_drift(view: NodeView) -> Iterator[Found]:
    """With a grace period, a budget only delays the eviction."""
    yield from pdb(view) if view.karpenter.grace_period is None else ()


@pdb.also(
    scopes.UNDER_CLUSTER_AUTOSCALER, unless=any_finding(Role.HOLDS, Role.EXPLAINS), template="node/pdb_queued.jinja"
)
def behind_other_nodes(view: NodeView) -> Iterator[Found]:
    """The evictions that a budget allows are counted across all the nodes that one loop finds unneeded."""
    if view.work and isinstance(view.loop, Loop) and (budget := view.loop.outcome.queued.get(view.node.name)):
        allowed = budget.status.disruptions_allowed if budget.status else 0
        facts = {"budget": f"{budget.namespace}/{budget.name}", "allowed": allowed}
        yield Found(Role.WAITS, facts, subject=view.world.ref(budget))


def _stays_anyway(view: NodeView) -> bool:
    if view.is_karpenters:
        return not view.karpenter.drift and isinstance(view.move, Move) and not view.move.is_possible
    return view.is_needed or isinstance(view.destinations, Stranded)


def _selects_only_a_primary(view: NodeView, budget: DisruptionBudget, pod: Pod) -> bool:
    """However many replicas there are, such a budget covers one. It selects a role, or leaves out the pod's peers."""
    if budget.status and budget.status.expected_pods > 1:
        return False
    labels = budget.spec.selector.match_labels if budget.spec.selector else {}
    if any(value.lower() in ("primary", "master", "leader") for key, value in labels.items() if "role" in key.lower()):
        return True
    owner = pod.metadata.controller
    peers = or_empty(view.world.pods_matching(pod.namespace, EVERYTHING)) if owner else ()
    return any(each.is_live and each.metadata.controller == owner and not budget.covers(each) for each in peers)


def _is_pacing(view: NodeView, budget: DisruptionBudget) -> bool:
    """In a drain that is still young, a budget that waits for an evicted pod's replacement is doing its job."""
    since, status = view.leaving_since if view.is_leaving else None, budget.status
    is_replacing = status is not None and status.current_healthy < status.expected_pods
    is_replacing = is_replacing or any(pod.is_terminating and budget.covers(pod) for pod in view.work)
    return since is not None and view.world.now - since <= PACING and is_replacing


def _reported(view: NodeView) -> Iterator[Found]:
    """The budgets weren't read, but the controller has just said that one is in the way."""
    told = [(event.last_seen or view.world.now, event.message) for event in view.events]
    told += view.autoscaler.said("", view.node.name) if not view.is_karpenters and view.autoscaler else []
    recent = [text for time, text in sorted(told) if view.world.now - time <= PACING and _BLAMED.search(text)]
    if recent:
        yield Found(Role.HOLDS, {"said": recent[-1].partition("] ")[2] or recent[-1]})


@pdb.also(scopes.MANIFEST, template="node/pdb_written.jinja")
def as_written(manifest: Manifest) -> Iterator[Found]:
    """Guarding an only pod is usually deliberate."""
    budget = editable(manifest.world, manifest.ref) if manifest.ref.kind == kinds.BUDGET.name else None
    if not isinstance(budget, DisruptionBudget) or (selector := budget.spec.selector) is None:
        return
    workloads = (each for each in manifest.others if each.is_workload)
    covered = [e for e in workloads if selector.matches(e.pod_labels)]
    count, spec = sum(each.fewest_replicas for each in covered), budget.spec
    is_minimum = spec.min_available is not None
    limit = _in_pods(spec.min_available if is_minimum else spec.max_unavailable, count or 100)
    if limit is not None and (limit >= (count or 100) if is_minimum else limit == 0) and (count or not covered):
        facts = {
            "rule": budget.rule,
            "count": count,
            "at": ("spec", "minAvailable" if is_minimum else "maxUnavailable"),
        }
        yield Found(Role.NOTE if count == 1 else Role.HOLDS, facts)


def _in_pods(limit: int | str | None, count: int) -> int | None:
    """The controller rounds a percentage up."""
    if (found := re.fullmatch(r"(\d{1,9})(%?)", str(limit))) is None:
        return None
    return math.ceil(int(found[1]) * count / 100) if found[2] else int(found[1])
