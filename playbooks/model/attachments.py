"""What ties a pod down: disruption budgets and volumes."""

from msgspec import field

from playbooks.model.meta import Editable, Fact, Resource
from playbooks.model.placement import NodeTerms
from playbooks.model.pods import Pod
from playbooks.model.selector import Selector


class BudgetSpec(Fact):
    selector: Selector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Fact):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    expected_pods: int = 0


class DisruptionBudget(Editable, kw_only=True):
    spec: BudgetSpec = field(default_factory=BudgetSpec)
    status: BudgetStatus | None = None

    def covers(self, pod: Pod) -> bool:
        selector = self.spec.selector
        return pod.namespace == self.namespace and selector is not None and selector.matches(pod.metadata.labels)

    @property
    def allows_none(self) -> bool:
        return self.status is not None and self.status.disruptions_allowed < 1

    @property
    def rule(self) -> str:
        spec = self.spec
        is_minimum = spec.min_available is not None
        return f"minAvailable {spec.min_available}" if is_minimum else f"maxUnavailable {spec.max_unavailable}"


class VolumeClaimSpec(Fact):
    volume_name: str = ""
    storage_class_name: str = ""


class VolumeClaimStatus(Fact):
    phase: str = ""


class VolumeClaim(Resource, kw_only=True):
    spec: VolumeClaimSpec = field(default_factory=VolumeClaimSpec)
    status: VolumeClaimStatus = field(default_factory=VolumeClaimStatus)


class VolumeAffinity(Fact):
    required: NodeTerms | None = None


class CsiSource(Fact):
    driver: str = ""


class PersistentVolumeSpec(Fact):
    csi: CsiSource | None = None
    aws_elastic_block_store: Fact | None = None
    local: Fact | None = None
    host_path: Fact | None = None
    node_affinity: VolumeAffinity = field(default_factory=VolumeAffinity)


class PersistentVolume(Resource, kw_only=True):
    spec: PersistentVolumeSpec = field(default_factory=PersistentVolumeSpec)

    @property
    def driver(self) -> str:
        """Kubernetes hands the old built-in kind of EBS volume to the CSI driver."""
        if self.spec.csi:
            return self.spec.csi.driver
        return "ebs.csi.aws.com" if self.spec.aws_elastic_block_store else ""


class TopologyLabel(Fact):
    key: str = ""
    values: tuple[str, ...] = ()


class Topology(Fact):
    match_label_expressions: tuple[TopologyLabel, ...] = ()


class StorageClass(Resource, kw_only=True):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[Topology, ...] = ()


class AttachLimit(Fact):
    count: int | None = None


class CsiDriver(Fact):
    name: str = ""
    allocatable: AttachLimit = field(default_factory=AttachLimit)


class CsiNodeSpec(Fact):
    drivers: tuple[CsiDriver, ...] = ()


class CsiNode(Resource, kw_only=True):
    spec: CsiNodeSpec = field(default_factory=CsiNodeSpec)
