"""Telling a pod's application from its sidecars. A wrong guess would blind an HPA, so doubt gives no answer."""

import re

from playbooks.model import Pod, Workload
from playbooks.model.pods import Container

_MESH_PROXIES = ("istio-proxy", "linkerd-proxy")
_HELPER_NAME = re.compile(
    r"proxy|envoy|sidecar|exporter|agent|fluent|filebeat|promtail|otel|collector|daprd|consul|vector|\blog"
    r"|reloader|forwarder|shipper"
)


def application_container(pod: Pod, workload: Workload | None) -> str | None:
    candidates = list(pod.spec.containers)
    if workload and workload.spec.template:
        written = {container.name for container in workload.spec.template.spec.containers}
        candidates = [container for container in candidates if container.name in written]  # the rest was injected
    candidates = [each for each in candidates if each.name not in _MESH_PROXIES] or candidates
    if len(candidates) <= 1:
        return candidates[0].name if candidates else None
    namesake = next((each for each in candidates if workload and each.name == workload.name), None)
    main = namesake or candidates[0]
    if not namesake and _HELPER_NAME.search(main.name):
        return None  # a proxy that comes first may be the product
    helpers = (_HELPER_NAME.search(each.name) or _is_slight(each, main) for each in candidates if each is not main)
    return main.name if all(helpers) else None


def _is_slight(container: Container, main: Container) -> bool:
    return all(4 * (container.request(name) or 0) < (main.request(name) or 0) for name in ("cpu", "memory"))
