"""Where Argo CD or Flux says that an object comes from. Whoever can edit those objects chooses these values."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bot.errors import Unreachable
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.paths import path_of, preferred_version
from playbooks.model.kinds import Kind
from playbooks.model.meta import Editable
from playbooks.model.steps import value_at
from playbooks.views.workload.deployers import argo_application

APPLICATION = Kind("Application", "argoproj.io/v1alpha1", "applications", "application")
KUSTOMIZATION = Kind("Kustomization", "kustomize.toolkit.fluxcd.io/v1", "kustomizations", "kustomization")
HELM_RELEASE = Kind("HelmRelease", "helm.toolkit.fluxcd.io/v2", "helmreleases", "helmrelease")
GIT_REPOSITORY = Kind("GitRepository", "source.toolkit.fluxcd.io/v1", "gitrepositories", "gitrepository")
_ARGO_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
Document = dict[str, Any]


class Inline(NamedTuple):
    """Values in a deployer's own object."""

    kind: str
    name: str
    path: tuple[str | int, ...]
    values: Any


@dataclass(frozen=True)
class Provenance:
    url: str
    revision: str  # empty for the default branch
    path: str
    values: Sequence[str] = ()  # from the repository's root
    inline: Inline | None = None
    release: str = ""
    parameters: Sequence[str] = ()
    obstacle: str = ""  # why no pull request can change it
    may_lack_values: bool = False


def provenance_of(api: KubernetesApi, resource: Editable) -> Provenance | None:
    """Raises Unreachable if a deployer's object is there and can't be read."""
    labels = resource.metadata.labels
    try:
        for kind, read in ((HELM_RELEASE, _of_release), (KUSTOMIZATION, _of_kustomization)):
            if (name := labels.get(f"{kind.group}/name")) and (
                found := _get(api, kind, labels.get(f"{kind.group}/namespace", ""), name)
            ):
                return _unless_patched(read(api, found), found["spec"].get("patches"), resource)
        application = _application(api, resource)
        if application is None:
            return None
        sources = application["spec"].get("sources") or [application["spec"]["source"]]
        patches = [each for source in sources for each in value_at(source, ("kustomize", "patches")) or ()]
        return _unless_patched(_of_application(application), patches, resource)
    except (ApiError, NoAnswer) as error:
        raise Unreachable(f"Its Argo CD or Flux object can't be read: {error}") from None
    except (LookupError, TypeError, AttributeError):
        return None  # it is not of a shape that names a repository


def _unless_patched(found: Provenance | None, patches: Sequence[Any] | None, resource: Editable) -> Provenance | None:
    """Such a patch is applied after the repository's files, and would hide an edit of them."""
    texts = map(json.dumps, patches or ())
    if found and any(resource.kind in text or "kind" not in text for text in texts):
        return replace(found, obstacle="its Argo CD or Flux object patches it, so make the edit in that patch")
    return found


def _get(
    api: KubernetesApi, kind: Kind, namespace: str, name: str, query: dict[str, str] | None = None
) -> Document | None:
    try:
        served = kind if kind is APPLICATION else replace(kind, api_version=preferred_version(api, kind.group))
        return dict(json.loads(api.call("GET", path_of(served, namespace, *filter(None, [name])), query)))
    except ApiError as error:
        if error.status == 404:
            return None
        raise


def _application(api: KubernetesApi, resource: Editable) -> Document | None:
    """Helm sets the instance label too, so that counts only where the Application lists the object."""
    tracked = argo_application(resource)
    home, _, name = (tracked or next(filter(None, map(resource.metadata.labels.get, _ARGO_LABELS)), "")).rpartition("_")
    if not re.fullmatch(r"[a-z0-9.-]+", name):
        return None
    listed = _get(api, APPLICATION, home, "", {"fieldSelector": f"metadata.name={name}"}) or {"items": []}
    own = resource.kind, resource.namespace, resource.name

    def lists_it(application: Document) -> bool:
        resources = value_at(application, ("status", "resources")) or ()
        return any((each.get("kind"), each.get("namespace", ""), each.get("name")) == own for each in resources)

    is_certain = (tracked or _ARGO_LABELS[0] in resource.metadata.labels) and len(listed["items"]) == 1
    return next((each for each in listed["items"] if is_certain or lists_it(each)), None)


def _of_application(application: Document) -> Provenance:
    spec, name = application["spec"], application["metadata"]["name"]
    sources = spec.get("sources") or [spec["source"]]
    at = next((at for at, each in enumerate(sources) if "path" in each or "chart" in each), 0)
    source, helm = sources[at], sources[at].get("helm") or {}
    folder, start = source.get("path", "."), ("spec", "sources", at) if spec.get("sources") else ("spec", "source")
    files = [
        e.partition("/")[2] if e.startswith("$") else e.lstrip("/") if e.startswith("/") else f"{folder}/{e}"
        for e in helm.get("valueFiles", ())
    ]
    key = next((each for each in ("valuesObject", "values") if helm.get(each)), "")
    is_apart = "chart" in source or len({(each["repoURL"], each.get("targetRevision")) for each in sources}) > 1
    return Provenance(
        sources[-1]["repoURL"] if is_apart else source["repoURL"],
        source.get("targetRevision", "").removeprefix("HEAD").removeprefix("refs/heads/"),
        folder,
        files,
        Inline(APPLICATION.name, name, (*start, "helm", key), helm[key]) if key else None,
        helm.get("releaseName") or name,
        [each["name"] + "=" + re.sub(r"(?<!\\),", r"\\,", each["value"]) for each in helm.get("parameters", ())],
        "its chart isn't in the same repository and revision as its values, so it can't be rendered" * is_apart,
        bool(helm.get("ignoreMissingValueFiles")),
    )


def _of_kustomization(api: KubernetesApi, kustomization: Document) -> Provenance | None:
    spec = kustomization["spec"]
    found = _in_git(api, spec["sourceRef"], kustomization["metadata"]["namespace"])
    return replace(found, path=spec.get("path", ".")) if found else None


def _of_release(api: KubernetesApi, release: Document) -> Provenance | None:
    spec, meta, chart = release["spec"], release["metadata"], release["spec"]["chart"]["spec"]
    if (found := _in_git(api, chart["sourceRef"], meta["namespace"])) is None:
        return None
    inline = Inline(HELM_RELEASE.name, meta["name"], ("spec", "values"), spec["values"]) if spec.get("values") else None
    name = spec.get("releaseName") or "-".join(filter(None, [spec.get("targetNamespace"), meta["name"]]))
    obstacle = "some of its values come from valuesFrom, which scalewhy doesn't read" * bool(spec.get("valuesFrom"))
    values = chart.get("valuesFiles", ())
    return replace(
        found, path=chart["chart"], values=values, inline=inline, release=name, obstacle=found.obstacle or obstacle
    )


def _in_git(api: KubernetesApi, reference: Document, namespace: str) -> Provenance | None:
    is_git = reference.get("kind") == GIT_REPOSITORY.name
    found = _get(api, GIT_REPOSITORY, reference.get("namespace") or namespace, reference["name"]) if is_git else None
    if found is None:
        return None
    pin = found["spec"].get("ref") or {"branch": "master"}
    obstacle = "Flux follows a tag or a commit of it, and no branch" * bool(pin.keys() - {"branch"})
    return Provenance(found["spec"]["url"], pin.get("branch", ""), ".", obstacle=obstacle)
