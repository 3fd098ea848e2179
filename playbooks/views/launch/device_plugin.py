"""Why a GPU node advertises no GPU."""

from typing import Any

from playbooks import wording
from playbooks.controllers.scheduler.fit import Host, spelled, unmet_selectors, untolerated
from playbooks.model import Node, Unread, Workload, World, or_empty
from playbooks.model.pods import PodSpec
from playbooks.views.group.template import is_startup_taint


def plugin_facts(world: World, node: Node) -> dict[str, Any]:
    """How far the NVIDIA device plugin got on this node."""
    pods = or_empty(world.pods_on(node.name))
    if pod := next((each for each in pods if each.is_daemon and _is_plugin(each.name, each.spec)), None):
        is_failing = any(word in pod.trouble for word in ("BackOff", "Err"))
        unready = "failing" if is_failing else "starting"
        cause = "running" if pod.is_ready else unready
        look = [wording.kubectl("logs", world.ref(pod), "--all-containers", "--tail=50")]
        return {"cause": cause, "plugin": pod.path, "trouble": pod.trouble, "look": look}
    daemon_sets = world.daemon_sets()
    if isinstance(daemon_sets, Unread):
        return {"cause": "unread", "look": []}
    specs = [(each, each.spec.template.spec) for each in daemon_sets if each.spec.template]
    plugins = [(each, spec) for each, spec in specs if _is_plugin(each.name, spec)]
    if not plugins:
        return {"cause": "none", "look": []}
    host = Host.of(node)
    plugin, spec = min(plugins, key=lambda pair: len(unmet_selectors(pair[1], host)))
    facts: dict[str, Any] = {"plugin": f"{plugin.namespace}/{plugin.name}", "look": [], "labeller": None}
    taints, labels = _repelling(spec, host), [spelled(each) for each in unmet_selectors(spec, host)]
    # Feature discovery sets the labels that the plugin selects on, if it gets to the node itself.
    labellers: list[tuple[Workload, PodSpec]] = [pair for pair in specs if "feature-discovery" in pair[0].name]
    for labeller, its_spec in labellers if labels else ():
        if its_taints := _repelling(its_spec, host):
            facts |= {"labeller": f"{labeller.namespace}/{labeller.name}", "labeller_taints": its_taints}
    is_repelled = bool(taints or facts["labeller"] or (labels and not labellers))
    return facts | {"cause": "repelled" if is_repelled else "absent", "taints": taints, "labels": labels}


def _is_plugin(name: str, spec: PodSpec) -> bool:
    words = " ".join([name, *(container.image for container in spec.containers)]).lower()
    return "device-plugin" in words and any(word in words for word in ("nvidia", "gpu", "k8s-device-plugin"))


def _repelling(spec: PodSpec, host: Host) -> list[str]:
    """The DaemonSet controller adds tolerations for Kubernetes' own taints, and a start-up taint will go."""
    taints = untolerated(spec, host)
    return [
        str(each) for each in taints if not each.key.startswith("node.kubernetes.io/") and not is_startup_taint(each)
    ]
