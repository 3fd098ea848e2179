"""An Auto Scaling group, its members and its hooks."""

from collections.abc import Iterable

from msgspec import field

from playbooks.model.aws.record import GroupRecord, Part, Record, Tag
from playbooks.model.meta import Count

# States are compared whole: Warmed:Pending:Wait is not Pending:Wait.
IN_SERVICE = "InService"
LAUNCH_WAIT = "Pending:Wait"
TERMINATE_WAIT = "Terminating:Wait"
RETAINED = "Terminating:Retained"
STANDBY = ("EnteringStandby", "Standby")
LAUNCHING = ("Pending", LAUNCH_WAIT, "Pending:Proceed")
LEAVING = ("Terminating", TERMINATE_WAIT, "Terminating:Proceed", "Terminated")
_NEW_ROOT_VOLUME = (
    "ReplacingRootVolume",
    "ReplacingRootVolume:Wait",
    "ReplacingRootVolume:Proceed",
    "RootVolumeReplaced",
)
_COUNTED = (*LAUNCHING, IN_SERVICE, *_NEW_ROOT_VOLUME)
_UNCOUNTED = (*LEAVING, RETAINED, *STANDBY, "Detaching", "Detached")


class Member(Part):
    instance_id: str
    lifecycle_state: str = ""
    instance_type: str = ""
    availability_zone: str = ""
    health_status: str = "Healthy"
    protected_from_scale_in: bool = False
    weighted_capacity: Count = 1

    @property
    def counts(self) -> bool:
        """Towards desired capacity."""
        return self.lifecycle_state in _COUNTED

    @property
    def is_healthy(self) -> bool:
        return self.health_status.lower() == "healthy"

    @property
    def has_known_state(self) -> bool:
        return self.lifecycle_state in _COUNTED + _UNCOUNTED or self.lifecycle_state.startswith("Warmed:")

    @property
    def is_protected(self) -> bool:
        """Protection starts only at InService."""
        return self.protected_from_scale_in and self.lifecycle_state == IN_SERVICE


class Suspension(Part):
    process_name: str
    suspension_reason: str = ""


class TemplateName(Part):
    launch_template_id: str = ""
    version: str = "$Default"


class Override(Part):
    instance_type: str = ""


class MixedTemplate(Part):
    launch_template_specification: TemplateName | None = None
    overrides: tuple[Override, ...] = ()


class MixedInstances(Part):
    launch_template: MixedTemplate = field(default_factory=MixedTemplate)


class Reuse(Part):
    reuse_on_scale_in: bool = False


class WarmPoolSettings(Part):
    instance_reuse_policy: Reuse = field(default_factory=Reuse)


class Retention(Part):
    terminate_hook_abandon: str = "terminate"


class LifecyclePolicy(Part):
    retention_triggers: Retention = field(default_factory=Retention)


class Operator(Part):
    principal: str = ""


class Group(GroupRecord, kw_only=True):
    arn: str = field(default="", name="AutoScalingGroupARN")
    min_size: Count
    max_size: Count
    desired_capacity: Count
    predicted_capacity: Count | None = None
    instances: tuple[Member, ...] = ()
    default_cooldown: Count = 300
    default_instance_warmup: int | None = None
    health_check_type: str = "EC2"
    health_check_grace_period: Count = 0
    availability_zones: tuple[str, ...] = ()
    target_groups: tuple[str, ...] = field(default=(), name="TargetGroupARNs")
    suspended_processes: tuple[Suspension, ...] = ()
    termination_policies: tuple[str, ...] = ()
    tag_list: tuple[Tag, ...] = field(default=(), name="Tags")
    status: str = ""
    launch_template: TemplateName | None = None
    mixed_instances_policy: MixedInstances = field(default_factory=MixedInstances)
    warm_pool_configuration: WarmPoolSettings | None = None
    instance_lifecycle_policy: LifecyclePolicy = field(default_factory=LifecyclePolicy)
    operator: Operator = field(default_factory=Operator)

    @property
    def name(self) -> str:
        return self.auto_scaling_group_name

    @property
    def node_group_name(self) -> str:
        """What EKS or eksctl calls it, if either made it."""
        return self.tags.get("eks:nodegroup-name") or self.tags.get("alpha.eksctl.io/nodegroup-name", "")

    @property
    def region(self) -> str:
        parts = self.arn.split(":")
        return parts[3] if len(parts) > 5 else ""

    @property
    def tags(self) -> dict[str, str]:
        return {tag.key: tag.value for tag in self.tag_list}

    @property
    def members_counted(self) -> list[Member]:
        """Towards desired capacity."""
        return self.members_in(*_COUNTED)

    @property
    def capacity(self) -> int:
        return capacity_of(member for member in self.instances if member.counts)

    @property
    def surplus(self) -> int:
        """Negative where the group is short."""
        return self.capacity - self.desired_capacity

    @property
    def is_torn_down(self) -> bool:
        return self.max_size == 0 or "delet" in self.status.lower()

    @property
    def is_managed_by_ecs(self) -> bool:
        return "AmazonECSManaged" in self.tags

    @property
    def retains_abandoned(self) -> bool:
        return self.instance_lifecycle_policy.retention_triggers.terminate_hook_abandon == "retain"

    @property
    def warmup(self) -> int | None:
        return None if self.default_instance_warmup in (None, -1) else self.default_instance_warmup

    def suspension(self, process: str) -> Suspension | None:
        return next((each for each in self.suspended_processes if each.process_name == process), None)

    def members_in(self, *states: str) -> list[Member]:
        return sorted((each for each in self.instances if each.lifecycle_state in states), key=lambda m: m.instance_id)

    def member(self, instance_id: str) -> Member | None:
        return next((each for each in self.instances if each.instance_id == instance_id), None)


def capacity_of(members: Iterable[Member]) -> int:
    return sum(member.weighted_capacity for member in members)


def ids(members: Iterable[Member]) -> list[str]:
    return [member.instance_id for member in members]


class Membership(Record):
    instance_id: str
    auto_scaling_group_name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.instance_id,)


class PooledInstance(GroupRecord, kw_only=True):
    instance_id: str
    lifecycle_state: str = ""


class Hook(GroupRecord, kw_only=True):
    name: str = field(name="LifecycleHookName")
    lifecycle_transition: str
    target: str = field(default="", name="NotificationTargetARN")
    heartbeat_timeout: Count = 3600
    default_result: str = "ABANDON"

    @property
    def holds_in(self) -> str:
        return LAUNCH_WAIT if self.lifecycle_transition.endswith("LAUNCHING") else TERMINATE_WAIT

    @property
    def is_managed_by_ecs(self) -> bool:
        return self.name.startswith("ecs-managed")

    @property
    def longest_wait(self) -> int:
        """However many heartbeats are sent."""
        return min(48 * 3600, 100 * self.heartbeat_timeout)
