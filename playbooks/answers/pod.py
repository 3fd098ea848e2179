"""The answer for a pod: why no node comes for it."""

from playbooks.answers.weighing import weighed
from playbooks.karpenter.absent import karpenter_absent
from playbooks.karpenter.launching import for_pod
from playbooks.launch.pending import outlook
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.report import Report, Role, Verdict
from playbooks.model.unread import Gone, or_empty
from playbooks.model.world import World


def explain_pod(world: World, target: Ref) -> Report:
    pod = world.pod(target.namespace, target.name)
    if not isinstance(pod, Pod):
        raise Gone(target, pod)
    seen = outlook(world, pod)
    otherwise = seen.otherwise or (Verdict.UNKNOWN, f"Can't tell why no node comes for {pod.path}.")
    pools = or_empty(world.node_pools()) if seen.is_unscheduled and not seen.has_fitting_group else ()
    if not pools:
        return weighed(world, target, seen.findings, otherwise, seen.said, seen.timeline)
    found = [*karpenter_absent(world, target), *for_pod(world, pod, pools)]
    is_misfit = all(each.code == "launch.template-mismatch" and each.facts["needs"] for each in found) and bool(found)
    # Beside Cluster Autoscaler, a pod that selects no pool may be meant for a group.
    of_groups = [
        each
        for each in seen.findings
        if is_misfit and each.role is Role.HOLDS and (each.fixes or each.code == "launch.taint")
    ]
    otherwise = (
        Verdict.UNKNOWN,
        f"Can't tell why no node comes for {pod.path}: a NodePool could take it, and has no claim open.",
    )
    return weighed(world, target, of_groups or found, otherwise, seen.said)
