"""API paths. Names come from users and clusters, so each one is quoted."""

import json
from urllib.parse import quote

from bot.sources.cluster.api import ApiError, KubernetesApi
from playbooks.model import kinds
from playbooks.model.kinds import Kind


def root(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


def path_of(kind: Kind, namespace: str, *rest: str) -> str:
    scope = ("namespaces", namespace) if namespace and kind.is_namespaced else ()
    return "/".join([root(kind.api_version), *(quote(part, safe="*") for part in (*scope, kind.plural, *rest))])


def preferred_version(api: KubernetesApi, group: str) -> str:
    if not group:
        return "v1"
    return str(json.loads(api.call("GET", f"/apis/{quote(group, safe='')}"))["preferredVersion"]["groupVersion"])


def versions_serving(api: KubernetesApi, kind: Kind) -> list[str]:
    """Empty if the cluster has no such kind. A group may be there for its other kinds, as Argo CD's is for Rollouts."""
    try:
        group = json.loads(api.call("GET", f"/apis/{quote(kind.group, safe='')}"))
    except ApiError as error:
        if error.status == 404:
            return []
        raise
    versions = [each["groupVersion"] for each in group["versions"]]
    return [version for version in versions if kind.plural in _plurals_in(api, version)]


def _plurals_in(api: KubernetesApi, version: str) -> list[str]:
    return [each["name"] for each in json.loads(api.call("GET", root(version)))["resources"]]


def discover(api: KubernetesApi, name: str, api_version: str) -> Kind | None:
    """Like the HPA controller, go by group and kind and ignore the version. None if the cluster has no such kind."""
    if kind := kinds.known_kind(name, api_version or "v1"):
        return kind
    try:
        for version in dict.fromkeys([preferred_version(api, kinds.group_of(api_version)), api_version or "v1"]):
            for resource in json.loads(api.call("GET", root(version)))["resources"]:
                if name in (resource["kind"], resource["kind"].lower()) and "/" not in resource["name"]:
                    return Kind(resource["kind"], version, resource["name"], name.lower(), resource["namespaced"])
    except ApiError as error:
        if error.status != 404:
            raise
    return None
