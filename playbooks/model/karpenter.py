"""Karpenter's NodePools and NodeClaims, which EKS Auto Mode has too."""

from msgspec import field

from playbooks.model.meta import Fact, Resource, Status, Time
from playbooks.model.placement import Taint
from playbooks.model.pods import TemplateMetadata
from playbooks.model.quantity import Quantity
from playbooks.model.selector import Requirement

POOL_LABEL = "karpenter.sh/nodepool"
KNOWN_POLICIES = ("WhenEmpty", "WhenEmptyOrUnderutilized", "WhenUnderutilized")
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


class ClaimSpec(Fact):
    requirements: tuple[Requirement, ...] = ()
    taints: tuple[Taint, ...] = ()
    termination_grace_period: str = ""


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


class NodePool(Resource, kw_only=True):
    spec: PoolSpec = field(default_factory=PoolSpec)
    status: PoolStatus = field(default_factory=PoolStatus)


class ClaimStatus(Status):
    node_name: str = ""
    last_pod_event_time: Time | None = None


class NodeClaim(Resource, kw_only=True):
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: ClaimStatus = field(default_factory=ClaimStatus)

    @property
    def pool(self) -> str:
        return self.metadata.labels.get(POOL_LABEL, "")
