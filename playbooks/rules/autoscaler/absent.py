from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.model import Ref, Workload
from playbooks.model.fix import FixRequest
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.autoscaler.flags import MADE_UP
from playbooks.views.autoscaler.loop import DRAINING_TAINT
from playbooks.views.karpenter.install import has_karpenter, karpenter_deployment
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView


@rule(
    "autoscaler.absent",
    applies_to=scopes.UNDER_CLUSTER_AUTOSCALER | scopes.PENDING_POD,
    rank=Rank.CONTROLLER_STOPPED + 1,
    supersedes=[hides("autoscaler.scale-down-off", "autoscaler.halted", "autoscaler.cooldown")],
)
def absent(view: NodeView | PodView) -> Iterator[Found]:
    """No replica of Cluster Autoscaler or Karpenter works, whatever its last status says."""
    autoscaler = view.autoscaler
    if view.autoscaler_read is None and not has_karpenter(view.world):
        yield Found(Role.HOLDS, {"autoscaler": None, "made_up": []})
    elif autoscaler and autoscaler.outage:
        made_up = [flag for flag in MADE_UP if autoscaler.flags.all(flag)]
        facts = {"autoscaler": str(autoscaler.ref), "outage": autoscaler.outage, "made_up": made_up}
        edits = [FixRequest(autoscaler.ref, SetFlag(flag, None)) for flag in made_up]
        commands = [_next_step(autoscaler.deployment, autoscaler.ref, replicas=1)] if autoscaler.deployment else []
        yield Found(Role.HOLDS, facts, subject=autoscaler.ref, edits=edits, commands=commands)


@absent.also(scopes.LEAVING_UNDER_CLUSTER_AUTOSCALER)
def in_the_middle_of_its_drain(view: NodeView) -> Iterator[Found]:
    if view.autoscaler and any(taint.key == DRAINING_TAINT for taint in view.node.spec.taints):
        yield from absent(view)


@absent.also(scopes.KARPENTER_ITSELF | scopes.KARPENTER_FOR_POD)
def karpenter(view: NodeView | PodView) -> Iterator[Found]:
    """Under EKS Auto Mode there is no Deployment to see, and one that was left behind has no say."""
    deployment = None if view.is_auto_modes else karpenter_deployment(view.world)
    if deployment is None:
        return
    is_off, ref = deployment.spec.replicas == 0, view.world.ref(deployment)
    if is_off or (deployment.status and not deployment.status.ready_replicas):
        outage = "it is scaled to 0 replicas" if is_off else "it has no ready replica"
        facts = {"autoscaler": str(ref), "outage": outage, "made_up": [], "who": "Karpenter"}
        yield Found(Role.HOLDS, facts, subject=ref, commands=[_next_step(deployment, ref, replicas=2)])


def _next_step(deployment: Workload, ref: Ref, replicas: int) -> str:
    if deployment.spec.replicas == 0:
        return wording.kubectl("scale", ref, f"--replicas={replicas}")
    return wording.kubectl("logs", ref, "--tail=20")
