"""Whether Karpenter runs in a cluster, and its log."""

import re
from collections.abc import Iterable, Mapping

from playbooks.model import Pod, Workload, World, kinds, or_empty
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.pods import Container

HOMES = ("kube-system", "karpenter")
_IMAGE = re.compile(r"(.*/)?karpenter(/controller|-controller)?([:@].*)?")


def runs_karpenter(labels: Mapping[str, str], containers: Iterable[Container]) -> bool:
    """By its chart's label or its image. A name proves nothing, since any job may be called karpenter-cleanup."""
    is_labelled = labels.get("app.kubernetes.io/name") == "karpenter"
    return is_labelled or any(_IMAGE.fullmatch(container.image) for container in containers)


def karpenter_deployment(world: World, *namespaces: str) -> Workload | None:
    deployments = (each for namespace in namespaces for each in or_empty(world.deployments(namespace)))
    for each in deployments:
        if runs_karpenter(each.metadata.labels, each.spec.template.spec.containers if each.spec.template else ()):
            return each
    return None


def has_karpenter(world: World) -> bool:
    if karpenter_deployment(world, "") or or_empty(world.source.list(kinds.NODE_POOL, "")):
        return True
    return any(POOL_LABEL in node.metadata.labels for node in or_empty(world.nodes()))


def karpenter_log(world: World) -> list[LogLine]:
    """Of every replica, since the one that doesn't lead writes next to nothing."""
    deployment = karpenter_deployment(world, *HOMES)
    selector = deployment.spec.selector if deployment else None
    pods = or_empty(world.pods_matching(deployment.namespace, selector)) if deployment and selector else ()
    live = [pod for pod in pods if pod.is_live and pod.spec.containers]
    replicas: list[Pod | None] = [*live[:3]]
    if world.is_partial:
        replicas = replicas[:1] or [None]  # files give the same lines for each
    logs = (world.autoscaler_log(pod, pod.spec.containers[0].name if pod else "") for pod in replicas)
    return sorted((line for log in logs for line in log if line.is_karpenters), key=lambda line: line.time)
