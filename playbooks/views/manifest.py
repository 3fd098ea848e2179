"""One object as it is written, before it reaches a cluster."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playbooks.model import cached_property, kinds
from playbooks.model.kinds import Ref
from playbooks.model.steps import value_at
from playbooks.model.unread import Gone
from playbooks.model.world import World
from playbooks.views.workload.view import WorkloadView


@dataclass(frozen=True)
class Manifest:
    world: World  # of all the manifests
    ref: Ref
    document: Mapping[str, Any]
    others: Sequence["Manifest"]  # all those of its namespace

    def at(self, *path: str | int) -> Any:
        return value_at(self.document, path)

    @cached_property
    def scaling(self) -> WorkloadView | None:
        """For an HPA or a ScaledObject."""
        with suppress(Gone):
            if self.ref.kind in (kinds.HPA.name, kinds.SCALED_OBJECT.name):
                return WorkloadView(self.world, self.ref)
        return None

    @property
    def scalers(self) -> list["Manifest"]:
        """Those that scale this workload."""
        return [each for each in self.others if each.scaling and each.scaling.workload_ref == self.ref]

    @property
    def fewest_replicas(self) -> int:
        """Of this workload, while it runs at all."""
        bounds = [each.at("spec", "minReplicas") or each.at("spec", "minReplicaCount") or 1 for each in self.scalers]
        count = bounds[0] if bounds else self.at("spec", "replicas")
        return count if isinstance(count, int) else 1

    @property
    def pod_labels(self) -> dict[str, str]:
        labels = self.at("spec", "template", "metadata", "labels")
        return labels if isinstance(labels, dict) else {}

    @property
    def is_workload(self) -> bool:
        return any(self.ref.kind == kind.name for kind in kinds.WORKLOAD_KINDS)
