"""Whether Karpenter runs in a cluster."""

import re
from collections.abc import Iterable, Mapping

from playbooks.model import Workload, World, kinds, or_empty
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.pods import Container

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
