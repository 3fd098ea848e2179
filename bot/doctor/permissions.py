"""Each Kubernetes permission, by asking the API server, and the admission policy, by dry runs."""

import json
from collections.abc import Iterator, Sequence

from bot.doctor.results import Result, failed, ok, warning
from bot.sources.cluster.api import ApiError, KubernetesApi
from bot.sources.cluster.paths import path_of
from bot.sources.cluster.permissions import OPTIONAL_READS, READS, WATCHES, WRITES
from playbooks import wording
from playbooks.model import kinds
from playbooks.model.permission import Permission
from playbooks.model.unread import or_empty
from playbooks.model.workloads import Workload
from playbooks.model.world import World
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler

MOST_NAMESPACES = 25
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_CLUSTER_WIDE = {kind.plural for kind in kinds.KINDS.values() if not kind.is_namespaced}


class Permissions:
    def __init__(self, api: KubernetesApi, world: World, served: set[str], namespace: str) -> None:
        self._api, self._world, self._served, self._namespace = api, world, served, namespace
        found = find_autoscaler(world)
        self._autoscaler = found if isinstance(found, Autoscaler) else None

    def check_reads(self) -> Iterator[Result]:
        general = [
            each for each in self._relevant(READS) if not each.is_in_autoscaler_namespace and each not in WATCHES
        ]
        optional = self._denied(OPTIONAL_READS, self._namespace)
        if denied := self._denied([each for each in general if each not in OPTIONAL_READS], self._namespace):
            yield failed(
                f"May not {wording.names(denied, 30)}.", "Install the chart's RBAC, or see docs/permissions.md."
            )
        elif optional:
            remedy = "Some checks and fixes need them: upgrade the chart, or see docs/permissions.md."
            yield warning(f"May not {wording.names(optional)}.", remedy)
        else:
            yield ok(f"All {len(general)} reads are allowed {_where([self._namespace])}.")
        if self._autoscaler and self._denied([each for each in READS if each.is_in_autoscaler_namespace], ""):
            remedy = f"Answers are surer with them: set autoscaler.namespace={self._autoscaler.namespace} in the chart."
            yield warning("May not read Cluster Autoscaler's status and log.", remedy)

    def check_watches(self) -> Iterator[Result]:
        if not self._namespace and (denied := self._denied(WATCHES, "")):
            remedy = "Answers are faster with them: upgrade the chart, or see docs/permissions.md."
            yield warning(f"May not {wording.names(denied, 3)}, so those are read anew for each question.", remedy)

    def check_writes(self, *, has_approvers: bool) -> Iterator[Result]:
        """What is denied across the cluster may be allowed in some of the namespaces that have HPAs."""
        others = [] if self._namespace else sorted({hpa.namespace for hpa in or_empty(self._world.hpas(""))})
        places = {}
        for family, needs in ((family, needs) for family, needs in WRITES.items() if self._relevant(needs)):
            is_allowed = self._allows_all(needs, self._namespace)
            elsewhere = (each for each in others[:MOST_NAMESPACES] if self._allows_all(needs, each))
            places[family] = [self._namespace] if is_allowed else list(elsewhere)
        if places.get("autoscaler") and (refusal := self._flag_refusal()):
            del places["autoscaler"]
            yield refusal
        for where in dict.fromkeys(_where(each) for each in places.values() if each):
            families = [family for family, each in places.items() if each and _where(each) == where]
            yield ok(f"Writes are allowed {where} for {wording.names(families, 10)}.")
        if off := [family for family, each in places.items() if not each]:
            is_futile = has_approvers and len(off) == len(places)
            told = f"Writes are off for {wording.names(off, 10)}."
            yield warning(told, "There are approvers: set writes.FAMILY in the chart.") if is_futile else ok(told)
        if places.get("workload") and self._may_change_an_image(places["workload"][0]):
            remedy = "Install the chart's admission policies, unless these are your own credentials."
            yield warning("These credentials can change a Deployment's image, and so run anything.", remedy)

    def _flag_refusal(self) -> Result | None:
        deployment = self._autoscaler.deployment if self._autoscaler else None
        if not (self._autoscaler and self._autoscaler.container and deployment and deployment.spec.template):
            return None
        container = self._autoscaler.container
        at = f"{deployment.spec.template.spec.containers.index(container)}/{'args' if container.args else 'command'}/-"
        if self._admits(deployment, "add", at, "--scale-down-unneeded-time=10m"):
            return None
        remedy = (
            f"To allow that fix, set writes.autoscaler=true and autoscaler.deployment={deployment.name} in the chart."
        )
        return warning(f"The flags of {deployment.namespace}/{deployment.name} may not be changed.", remedy)

    def _may_change_an_image(self, namespace: str) -> bool:
        deployments = or_empty(self._world.deployments(namespace))
        return any(self._admits(each, "replace", "0/image", "example.com/never-run") for each in deployments[:1])

    def _admits(self, deployment: Workload, operation: str, in_containers: str, value: str) -> bool:
        patch = [{"op": operation, "path": f"/spec/template/spec/containers/{in_containers}", "value": value}]
        path = path_of(kinds.DEPLOYMENT, deployment.namespace, deployment.name)
        try:
            self._api.call("PATCH", path, {"dryRun": "All"}, patch, "json-patch+json")
        except ApiError as error:
            if error.status >= 500:
                raise
            return False
        return True

    def _relevant(self, permissions: Sequence[Permission]) -> list[Permission]:
        served = (each for each in permissions if each.group in self._served)
        return [each for each in served if self._autoscaler or not each.is_in_autoscaler_namespace]

    def _denied(self, permissions: Sequence[Permission], namespace: str) -> list[str]:
        return [_spelled(each) for each in self._relevant(permissions) if not self._allows(each, namespace)]

    def _allows_all(self, permissions: Sequence[Permission], namespace: str) -> bool:
        return all(self._allows(each, namespace) for each in self._relevant(permissions))

    def _allows(self, permission: Permission, namespace: str) -> bool:
        resource, _, part = permission.resource.partition("/")
        place = {"namespace": "" if resource in _CLUSTER_WIDE else namespace, "name": permission.name}
        if permission.is_in_autoscaler_namespace and self._autoscaler:
            name = self._autoscaler.ref.name if resource == "deployments" else permission.name
            place = {"namespace": self._autoscaler.namespace, "name": name}
        asked = {"group": permission.group, "resource": resource, "subresource": part, "verb": permission.verb}
        review = self._api.call("POST", _REVIEWS, body={"spec": {"resourceAttributes": asked | place}})
        return bool(json.loads(review)["status"]["allowed"])


def _where(namespaces: list[str]) -> str:
    return f"in {wording.names(namespaces, 8)}" if all(namespaces) else "across the cluster"


def _spelled(permission: Permission) -> str:
    return f"{permission.verb} {permission.resource}{f' ({permission.group})' * ('.k8s.io' in permission.group)}"
