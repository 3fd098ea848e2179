"""The changes that would let a pod be evicted, the lasting ones first."""

from collections.abc import Sequence

from msgspec import structs

from playbooks.controllers.cluster_autoscaler import Blocker
from playbooks.controllers.karpenter.consolidation import Move
from playbooks.fixes.kinds.nodepool_set_disruption import opening
from playbooks.fixes.kinds.pdb_budgets import CoverWithBudget
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.fixes.kinds.workload_allow_eviction import MarkTemplate
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import workload_of_pod


def for_blockers(view: NodeView, pod: Pod, every: Sequence[Blocker]) -> list[FixRequest]:
    """Under Cluster Autoscaler. One annotation lifts them all; naming the volumes is narrower, where that does."""
    reasons, workload = [each.reason for each in every if each.reason != "pdb"], _scalable_owner(view, pod)
    is_narrow = reasons == ["local-storage"] and view.options.rules.is_from(1, 27)
    volumes = every[0].volumes if is_narrow else ()
    alike = [each for each, own in view.blockers if own == every]
    lasting = [FixRequest(workload, CoverWithBudget())] if workload and reasons == ["system-pod"] else []
    lasting += [FixRequest(workload, MarkTemplate(volumes))] if workload else []
    return [*lasting, _for_today(view, pod, alike, AllowEviction(volumes))]


def for_opt_out(view: NodeView, pod: Pod) -> list[FixRequest]:
    """Under Karpenter. A template's change wouldn't help a drain that has begun any sooner than the pod's own."""
    workload, alike = _scalable_owner(view, pod), [each for each, until in view.karpenter.opt_outs if until is None]
    lasting = [FixRequest(workload, MarkTemplate(is_karpenters=True))] if workload and not view.is_leaving else []
    return [*lasting, _for_today(view, pod, alike, AllowEviction(is_karpenters=True))]


def for_pool(view: NodeView) -> list[FixRequest]:
    """Only where this node would then go."""
    would_go = isinstance(view.move, Move) and view.move.is_possible and not view.karpenter.blocking_pods
    request = opening(view.karpenter, is_empty=view.karpenter.is_empty) if would_go else None
    return [request] if request else []


def _for_today(view: NodeView, pod: Pod, alike: Sequence[Pod], edit: AllowEviction) -> FixRequest:
    """The same request for each pod of one workload, so that they take one approval."""
    workload = workload_of_pod(view.world, pod)
    peers = [each for each in alike if workload and each.is_live and workload_of_pod(view.world, each) == workload]
    first, *rest = peers if pod in peers else [pod]
    return FixRequest(view.world.ref(first), structs.replace(edit, peers=tuple(each.name for each in rest)))


def _scalable_owner(view: NodeView, pod: Pod) -> Ref | None:
    workload = workload_of_pod(view.world, pod)
    return workload if workload and any(workload.kind == kind.name for kind in kinds.SCALABLE) else None
