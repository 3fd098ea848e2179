"""Karpenter's NodePools and NodeClaims, which EKS Auto Mode has too."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import field

from playbooks.model.meta import Editable, Fact, Resource, Status, Time
from playbooks.model.placement import Taint
from playbooks.model.pods import TemplateMetadata
from playbooks.model.quantity import Quantity
from playbooks.model.selector import Requirement

POOL_LABEL = "karpenter.sh/nodepool"
KNOWN_POLICIES = ("WhenEmpty", "WhenEmptyOrUnderutilized", "WhenUnderutilized", "Balanced")
CAPACITY_TYPE = "karpenter.sh/capacity-type"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
DISRUPTED = Taint("karpenter.sh/disrupted")
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"


class Budget(Fact):
    nodes: str | int = "10%"
    reasons: tuple[str, ...] = ()
    schedule: str = ""
    duration: str = ""


class Disruption(Fact):
    consolidation_policy: str = "WhenEmptyOrUnderutilized"
    consolidate_after: str = "0s"
    budgets: tuple[Budget, ...] = (Budget(),)


class PoolRequirement(Requirement, frozen=True):
    min_values: int = field(default=0, name="minValues")


class NodeClassRef(Fact):
    group: str = ""


class ClaimSpec(Fact):
    requirements: tuple[PoolRequirement, ...] = ()
    node_class_ref: NodeClassRef = field(default_factory=NodeClassRef)
    expire_after: str = "Never"
    taints: tuple[Taint, ...] = ()
    termination_grace_period: str = ""

    @property
    def is_auto_modes(self) -> bool:
        """EKS runs its own Karpenter for these, and one in the cluster ignores them."""
        return self.node_class_ref.group == "eks.amazonaws.com"


class ClaimTemplate(Fact):
    metadata: TemplateMetadata = field(default_factory=TemplateMetadata)
    spec: ClaimSpec = field(default_factory=ClaimSpec)


class PoolSpec(Fact):
    template: ClaimTemplate = field(default_factory=ClaimTemplate)
    disruption: Disruption = field(default_factory=Disruption)
    limits: dict[str, Quantity] = {}
    replicas: int | None = None  # a static pool


class PoolStatus(Status):
    resources: dict[str, Quantity] = {}


class NodePool(Editable, kw_only=True):
    spec: PoolSpec = field(default_factory=PoolSpec)
    status: PoolStatus = field(default_factory=PoolStatus)

    @property
    def is_static(self) -> bool:
        return self.spec.replicas is not None

    @property
    def edited_at(self) -> datetime | None:
        times = (each.time for each in self.metadata.managed_fields if each.owns(("spec",)))
        return max(filter(None, times), default=None)

    def exceeded_limit(self, more: Mapping[str, int]) -> str:
        """The first resource of which the pool may not have that much more, in thousandths."""
        used = {name: quantity.milli for name, quantity in self.status.resources.items()}
        over = (
            name
            for name, most in sorted(self.spec.limits.items())
            if used.get(name, 0) + more.get(name, 1) > most.milli
        )
        return next(over, "")


class ClaimStatus(Status):
    node_name: str = ""
    provider_id: str = field(default="", name="providerID")
    last_pod_event_time: Time | None = None


class NodeClaim(Resource, kw_only=True):
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: ClaimStatus = field(default_factory=ClaimStatus)

    @property
    def pool(self) -> str:
        return self.metadata.labels.get(POOL_LABEL, "")

    @property
    def is_launched(self) -> bool:
        return bool(self.status.provider_id or self.status.node_name) or self.status.condition("Launched").is_true
