"""The API server, each permission, and the metrics APIs that the HPAs depend on."""

import json
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from bot.doctor.results import Result, failed, ok, warning
from bot.errors import Problem
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.paths import preferred_version
from bot.sources.cluster.permissions import READS, WRITES, Permission
from bot.sources.connection import Cluster
from playbooks import wording
from playbooks.fleet.autoscaler import Autoscaler, find_autoscaler
from playbooks.model.kinds import KINDS
from playbooks.model.unread import or_empty
from playbooks.model.world import World

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_CLUSTER_WIDE = {kind.plural for kind in KINDS.values() if not kind.is_namespaced}
_WAYS_IN = {
    "eks": "Check eks and region, allow eks:DescribeCluster, and give the role an access entry on the cluster.",
    "": "Check KUBECONFIG, the cluster's context in the settings, and the way to its API server.",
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
        yield ok(f"{api.address} runs Kubernetes {json.loads(api.call('GET', '/version'))['gitVersion']}.")
        world = cluster.world()
        asking = _Asking(api, served, namespace, find_autoscaler(world))
        yield from _check_permissions(asking, has_approvers)
        yield from _check_metrics(api, world, served, namespace)
    except (Problem, ApiError, NoAnswer) as error:
        is_rejected = isinstance(error, ApiError) and error.status == 401
        told = "The API server rejects the credentials." if is_rejected else error
        yield failed(told, _WAYS_IN["eks" if cluster.settings.eks else ""])


class _Asking:
    """Asks the API server what we may do, which changes nothing."""

    def __init__(self, api: KubernetesApi, served: set[str], namespace: str, autoscaler: object) -> None:
        self._api, self._served, self.namespace = api, served, namespace
        self._autoscaler = autoscaler.ref if isinstance(autoscaler, Autoscaler) else None

    def relevant(self, permissions: Sequence[Permission]) -> list[Permission]:
        served = (each for each in permissions if each.group in self._served)
        return [each for each in served if self._autoscaler or not each.is_in_autoscaler_namespace]

    def denied(self, permissions: Sequence[Permission]) -> list[str]:
        return [_spelled(each) for each in self.relevant(permissions) if not self._allows(each)]

    def _allows(self, permission: Permission) -> bool:
        resource, _, part = permission.resource.partition("/")
        place = {"namespace": "" if resource in _CLUSTER_WIDE else self.namespace, "name": permission.name}
        if permission.is_in_autoscaler_namespace and self._autoscaler:
            name = self._autoscaler.name if resource == "deployments" else permission.name
            place = {"namespace": self._autoscaler.namespace, "name": name}
        asked = {"group": permission.group, "resource": resource, "subresource": part, "verb": permission.verb}
        review = self._api.call("POST", _REVIEWS, body={"spec": {"resourceAttributes": asked | place}})
        return bool(json.loads(review)["status"]["allowed"])


def _check_permissions(asking: _Asking, has_approvers: bool) -> Iterator[Result]:
    where = f"in namespace {asking.namespace}" if asking.namespace else "across the cluster"
    if denied := asking.denied(READS):
        yield failed(f"May not {wording.names(denied, 30)}.", "Install the chart's RBAC, or see docs/permissions.md.")
    else:
        yield ok(f"All {len(asking.relevant(READS))} reads are allowed {where}.")
    lacking = {family: asking.denied(needs) for family, needs in WRITES.items() if asking.relevant(needs)}
    if allowed := [family for family, denied in lacking.items() if not denied]:
        yield ok(f"Writes are allowed {where} for {wording.names(allowed, 10)}.")
    off = {family: denied for family, denied in lacking.items() if denied}
    if off and has_approvers:
        told = "; ".join(f"{family} (may not {wording.names(denied, 3)})" for family, denied in off.items())
        remedy = "If you want them, set writes.FAMILY in the chart. For writes in one namespace, check with -n."
        yield warning(f"These fixes are refused {where}: {told}.", remedy)
    elif not allowed:
        yield ok(f"No family of fixes may write {where}.")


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
                yield (failed if count else warning)(told, f"{remedy}; kubectl get apiservice shows its state.")


def _spelled(permission: Permission) -> str:
    return f"{permission.verb} {permission.resource}{f' ({permission.group})' * ('.k8s.io' in permission.group)}"
