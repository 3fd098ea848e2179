from collections.abc import Iterator

from playbooks import wording
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.model.world import World
from playbooks.phrasing import phrase


def karpenter_absent(world: World, about: Ref) -> Iterator[Finding]:
    """Its Deployment has no working replica. Under EKS Auto Mode there is none to see."""
    destinations = (or_empty(world.deployments(namespace)) for namespace in ("kube-system", "karpenter"))
    deployment = next((each for found in destinations for each in found if each.name.endswith("karpenter")), None)
    if deployment is None:
        return
    is_off, ref = deployment.spec.replicas == 0, world.ref(deployment)
    if is_off or (deployment.status and not deployment.status.ready_replicas):
        outage = "it is scaled to 0 replicas" if is_off else "it has no ready replica"
        facts = {"autoscaler": str(ref), "outage": outage, "made_up": []}
        setting = {"name": about.path, "is_pod": about.kind == "Pod", "who": "Karpenter"}
        command = wording.kubectl(*(("scale", ref, "--replicas=2") if is_off else ("logs", ref, "--tail=20")))
        yield phrase(world, "autoscaler.absent", ref, Role.HOLDS, facts, setting, commands=[command])
