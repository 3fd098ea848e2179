import re
from collections.abc import Iterator

from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.world import World
from playbooks.phrasing import phrase


def hearsay(world: World, pod: Pod) -> Iterator[Finding]:
    """Without the groups, the autoscaler's event on the pod still tells of a maximum or a taint."""
    ref = world.ref(pod)
    verdicts = [each for each in world.events(ref) if each.reason in ("TriggeredScaleUp", "NotTriggerScaleUp")]
    said = verdicts[-1].message if verdicts and verdicts[-1].reason == "NotTriggerScaleUp" else ""
    if "backoff" in said:
        return  # that group may fit, and its trouble is in AWS
    facts = {"pod": pod.path, "said": said}
    if "max node group size reached" in said:
        yield phrase(world, "launch.at-max", ref, Role.HOLDS, facts, {})
    elif taints := re.findall(r"untolerated taint \{([^}]*)\}", said):
        yield phrase(world, "launch.taint", ref, Role.HOLDS, facts | {"taints": taints}, {})
