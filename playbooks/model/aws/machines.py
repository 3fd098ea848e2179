"""EC2's view of an instance and its type, and EKS's view of a group."""

from msgspec import Struct, field

from playbooks.model.aws.record import Part, Record, Tag
from playbooks.model.meta import Fact, Time
from playbooks.model.secrets import redact, redact_log


class InstanceState(Part):
    name: str = ""


class Instance(Record):
    instance_id: str
    instance_type: str = ""
    launch_time: Time | None = None
    state: InstanceState = field(default_factory=InstanceState)
    instance_lifecycle: str = ""
    private_dns_name: str = ""
    private_ip_address: str = ""
    tag_list: tuple[Tag, ...] = field(default=(), name="Tags")

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.instance_id,)

    @property
    def tags(self) -> dict[str, str]:
        return {tag.key: tag.value for tag in self.tag_list}


class Console(Record):
    instance_id: str
    timestamp: Time | None = None
    output: str = ""

    def __post_init__(self) -> None:
        self.output = redact_log(self.output)

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.instance_id,)


class TemplateData(Part):
    instance_type: str = ""


class TemplateVersion(Record):
    launch_template_id: str
    version_number: int = 0
    default_version: bool = False
    launch_template_data: TemplateData = field(default_factory=TemplateData)

    @property
    def keys(self) -> tuple[str, ...]:
        versions = [self.version_number, *(["$Default"] if self.default_version else [])]
        return tuple(f"{self.launch_template_id} {version}" for version in versions)


class Cpus(Part):
    default_v_cpus: int = 0


class Memory(Part):
    size_in_mi_b: int = 0


class Gpu(Part):
    count: int = 0


class Gpus(Part):
    gpus: tuple[Gpu, ...] = ()


class InstanceType(Record):
    instance_type: str
    v_cpu_info: Cpus = field(default_factory=Cpus)
    memory_info: Memory = field(default_factory=Memory)
    gpu_info: Gpus = field(default_factory=Gpus)

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.instance_type,)


class HealthIssue(Fact):
    code: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        self.message = redact(self.message)


class Health(Fact):
    issues: tuple[HealthIssue, ...] = ()


class NodegroupTaint(Fact):
    key: str = ""
    value: str = ""
    effect: str = ""  # NO_SCHEDULE, not NoSchedule


class Named(Fact):
    name: str = ""


class NodegroupResources(Fact):
    auto_scaling_groups: tuple[Named, ...] = ()


class Nodegroup(Struct, rename="camel", kw_only=True):
    nodegroup_name: str
    cluster_name: str
    nodegroup_arn: str = ""
    status: str = ""
    scaling_config: dict[str, int] = {}
    instance_types: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    taints: tuple[NodegroupTaint, ...] = ()
    resources: NodegroupResources = field(default_factory=NodegroupResources)
    health: Health = field(default_factory=Health)

    @property
    def keys(self) -> tuple[str, ...]:
        return (f"{self.cluster_name} {self.nodegroup_name}",)
