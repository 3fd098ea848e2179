"""Who would undo a live edit to an object."""

import json
from dataclasses import dataclass

from playbooks.model import kinds, or_empty
from playbooks.model.kinds import Ref
from playbooks.model.meta import Editable, Path
from playbooks.model.steps import value_at
from playbooks.model.world import World

_ARGO_MANAGERS = ("argocd-controller", "argocd-application-controller")
_FLUX = "kustomize.toolkit.fluxcd.io"


@dataclass(frozen=True)
class Deployer:
    name: str
    when: str
    where: str  # the place where a lasting edit belongs
    managers: tuple[str, ...] = ()  # its names in managedFields
    is_operator: bool = False  # reverts at once, not on a schedule

    @property
    def reconciles(self) -> bool:
        """Writes by itself; plain Helm waits for someone to run it."""
        return self.managers != ("helm",)


def deployer_of(resource: Editable) -> Deployer | None:
    meta = resource.metadata
    labels, notes = meta.labels, meta.annotations
    managers = {entry.manager for entry in meta.managed_fields}
    if owner := meta.controller:
        name = f"{owner.kind} {owner.name}"
        return Deployer(f"the controller of {name}", "at once", f"in {name}", is_operator=True)
    application = argo_application(resource)
    if application or managers.intersection(_ARGO_MANAGERS):
        name = f"Argo CD (application {application})" if application else "Argo CD"
        return Deployer(name, "at its next sync", "in Git", _ARGO_MANAGERS)
    if (f"{_FLUX}/name" in labels or "kustomize-controller" in managers) and not _opts_out_of_flux(resource):
        name = _flux_name("Kustomization", _FLUX, labels)
        return Deployer(name, "at its next reconcile", "in Git", ("kustomize-controller",))
    if "helm.toolkit.fluxcd.io/name" in labels:
        name = _flux_name("HelmRelease", "helm.toolkit.fluxcd.io", labels)
        when = "at its next upgrade, or sooner with drift detection on"
        return Deployer(name, when, "in the chart's values in Git", ("helm-controller",))
    if labels.get("app.kubernetes.io/managed-by") == "Helm" and (release := notes.get("meta.helm.sh/release-name")):
        return Deployer(f"Helm (release {release})", "at its next upgrade", "in the chart's values", ("helm",))
    return None


def declares(deployer: Deployer, resource: Editable, path: Path) -> bool:
    """Whether there is evidence that the deployer's manifest sets this field."""
    if any(entry.manager in deployer.managers and entry.owns(path) for entry in resource.metadata.managed_fields):
        return True
    try:
        applied = json.loads(resource.metadata.annotations.get("kubectl.kubernetes.io/last-applied-configuration", "0"))
    except ValueError:
        return False
    return value_at(applied, path) is not None


def argo_application(resource: Editable) -> str:
    """The tracking id gets copied to other objects, so it counts only where it names this one."""
    tracking = resource.metadata.annotations.get("argocd.argoproj.io/tracking-id", "")
    is_own = tracking.endswith(f"/{resource.kind}:{resource.namespace}/{resource.name}")
    return tracking.partition(":")[0] if is_own else ""


def _opts_out_of_flux(resource: Editable) -> bool:
    marks = resource.metadata.labels | resource.metadata.annotations
    apply = marks.get(f"{_FLUX}/ssa", "").lower()
    return marks.get(f"{_FLUX}/reconcile", "").lower() == "disabled" or apply in ("ignore", "ifnotpresent")


def _flux_name(kind: str, prefix: str, labels: dict[str, str]) -> str:
    name = "/".join(labels[key] for key in (f"{prefix}/namespace", f"{prefix}/name") if key in labels)
    return f"Flux ({kind} {name})" if name else "Flux"


def editable(world: World, ref: Ref) -> Editable | None:
    kind = kinds.KINDS.get(ref.kind)
    found = or_empty(world.source.list(kind, ref.namespace, name=ref.name)) if kind else ()
    return next((each for each in found if isinstance(each, Editable)), None)


def release_names(world: World, ref: Ref) -> list[str]:
    """What the object's marks say that its Helm release is called."""
    resource = editable(world, ref)
    marks = resource.metadata.labels | resource.metadata.annotations if resource else {}
    return [
        marks[key] for key in ("meta.helm.sh/release-name", "app.kubernetes.io/instance", "release") if key in marks
    ]
