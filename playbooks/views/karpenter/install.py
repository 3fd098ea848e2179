"""Whether Karpenter runs in a cluster, with what settings, and its log."""

import re
from collections.abc import Iterable, Mapping

from playbooks.controllers.karpenter.settings import Settings
from playbooks.model import Pod, Workload, World, kinds, or_empty
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.pods import Container
from playbooks.views.autoscaler.flags import Flags

_VERSION = re.compile(r"v?(\d{1,2})\.(\d{1,3})\.(\d{1,3})")
_IMAGE = re.compile(r"(.*/)?karpenter(/controller|-controller)?([:@].*)?")


def runs_karpenter(labels: Mapping[str, str], containers: Iterable[Container]) -> bool:
    """By its chart's label or its image. A name proves nothing, since any job may be called karpenter-cleanup."""
    is_labelled = labels.get("app.kubernetes.io/name") == "karpenter"
    return is_labelled or any(_IMAGE.fullmatch(container.image) for container in containers)


def karpenter_deployment(world: World) -> Workload | None:
    """Its chart names it after the release, and may put it anywhere."""
    return world.once("Karpenter's Deployment", lambda: _deployment_in(world, "kube-system", "karpenter", ""))


def settings_of(world: World) -> Settings:
    deployment = karpenter_deployment(world)
    template = deployment.spec.template if deployment else None
    if deployment is None or template is None or not template.spec.containers:
        return Settings()
    containers = template.spec.containers
    container = next((each for each in containers if _IMAGE.fullmatch(each.image)), containers[0])
    flags, variables = Flags(container), {each.name: str(each.value) for each in container.env}

    def setting(name: str) -> str:
        return flags.text(name.lower().replace("_", "-"), variables.get(name, "")).replace(" ", "").lower()

    tag = container.image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    versions = (_VERSION.match(each) for each in (tag, deployment.metadata.labels.get("app.kubernetes.io/version", "")))
    return Settings(
        next((tuple(map(int, found.groups())) for found in versions if found), None),
        "spottospotconsolidation=true" in setting("FEATURE_GATES"),
        setting("PREFERENCE_POLICY") == "ignore",
        setting("IGNORE_DRA_REQUESTS") != "false",
        "capacitybuffer=true" in setting("FEATURE_GATES"),
    )


def _deployment_in(world: World, *namespaces: str) -> Workload | None:
    for namespace in namespaces:
        every = ((each, each.spec.template) for each in or_empty(world.deployments(namespace)))
        if own := [
            e
            for e, template in every
            if runs_karpenter(e.metadata.labels, template.spec.containers if template else ())
        ]:
            return max(own, key=lambda each: each.spec.replicas != 0)
    return None


def has_karpenter(world: World) -> bool:
    if karpenter_deployment(world) or or_empty(world.source.list(kinds.NODE_POOL, "")):
        return True
    return any(POOL_LABEL in node.metadata.labels for node in or_empty(world.nodes()))


def karpenter_log(world: World) -> list[LogLine]:
    """Of every replica, since the one that doesn't lead writes next to nothing."""
    deployment = karpenter_deployment(world)
    selector = deployment.spec.selector if deployment else None
    pods = or_empty(world.pods_matching(deployment.namespace, selector)) if deployment and selector else ()
    live = [pod for pod in pods if pod.is_live and pod.spec.containers]
    replicas: list[Pod | None] = [*live[:3]]
    if world.is_partial:
        replicas = replicas[:1] or [None]  # files give the same lines for each
    logs = (world.autoscaler_log(pod, pod.spec.containers[0].name if pod else "") for pod in replicas)
    return sorted((line for log in logs for line in log if line.is_karpenters), key=lambda line: line.time)
