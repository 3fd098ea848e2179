"""The API server, each permission, and the metrics APIs that the HPAs depend on."""

import json
from collections.abc import Iterator
from urllib.parse import quote

from bot.doctor.permissions import Permissions
from bot.doctor.results import Result, failed, ok, warning
from bot.errors import Problem
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.paths import preferred_version
from bot.sources.connection import Cluster
from playbooks import wording
from playbooks.model.unread import or_empty
from playbooks.model.world import World

_WAYS_IN = {
    "eks": "Check eks and region, allow eks:DescribeCluster, and give the role an access entry on the cluster.",
    "": "Check KUBECONFIG, the cluster's context in the settings, and the way to its API server (NO_PROXY too).",
}
_METRICS_REMEDIES = {
    "metrics.k8s.io": "Install or mend metrics-server",
    "custom.metrics.k8s.io": "Install or mend the metrics adapter",
    "external.metrics.k8s.io": "Install or mend KEDA or the metrics adapter",
}


def check_cluster(cluster: Cluster, namespace: str, *, has_approvers: bool) -> Iterator[Result]:
    try:
        api = cluster.api
        served = {"", *(group["name"] for group in json.loads(api.call("GET", "/apis"))["groups"])}
        world, version = cluster.world(), json.loads(api.call("GET", "/version"))["gitVersion"]
        yield ok(f"{world.place.naming(api.address)} runs Kubernetes {version}.")
        permissions = Permissions(api, world, served, namespace)
        yield from permissions.check_reads()
        yield from permissions.check_watches() if cluster.settings.mirror else ()
        yield from permissions.check_writes(has_approvers=has_approvers)
        yield from _check_metrics(api, world, served, namespace)
    except (Problem, ApiError, NoAnswer) as error:
        is_rejected = isinstance(error, ApiError) and error.status == 401
        told = "The API server rejects the credentials." if is_rejected else error
        yield failed(told, _WAYS_IN["eks" if cluster.settings.eks else ""])


def _check_metrics(api: KubernetesApi, world: World, served: set[str], namespace: str) -> Iterator[Result]:
    users = [{metric.api_group for metric in hpa.metrics} for hpa in or_empty(world.hpas(namespace))]
    for group, remedy in _METRICS_REMEDIES.items():
        count = sum(group in each for each in users)
        if not count and group not in served and group != "metrics.k8s.io":
            continue
        try:
            root = f"/apis/{preferred_version(api, group)}"
            api.call(
                "GET",
                f"{root}/namespaces/{quote(namespace or 'kube-system')}/pods" if group == "metrics.k8s.io" else root,
            )
            yield ok(f"{group} answers, for {wording.plural(count, 'HPA')}.")
        except (ApiError, NoAnswer) as error:
            if not isinstance(error, ApiError) or error.status != 403:  # a denial has been told already
                fault = "isn't installed" if group not in served else f"doesn't answer ({error})"
                told = f"{group} {fault}, and is used by {wording.plural(count, 'HPA')}."
                look = wording.aimed(wording.kubectl_words("get", "apiservice"), api.context, "")
                yield (failed if count else warning)(told, f"{remedy}; {look} shows its state.")
