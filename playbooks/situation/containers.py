"""Telling a pod's application from its sidecars."""

import re

from playbooks.model.pods import Container, Pod
from playbooks.model.workloads import Workload

_SIDECAR_NAME = re.compile(
    r"proxy|envoy|sidecar|exporter|agent|fluent|filebeat|promtail|otel|collector|daprd|consul|vector|\blog|reloader"
)


def application_container(pod: Pod, workload: Workload | None) -> str | None:
    """The one container that is no sidecar; None where that is in doubt."""
    candidates: list[Container] = list(pod.spec.containers)
    if workload and workload.spec.template:
        written = {container.name for container in workload.spec.template.spec.containers}
        candidates = [container for container in candidates if container.name in written]  # the rest was injected
    if len(candidates) > 1:
        own_name = workload.name if workload else ""
        candidates = [each for each in candidates if each.name == own_name or not _SIDECAR_NAME.search(each.name)]
    return candidates[0].name if len(candidates) == 1 else None
