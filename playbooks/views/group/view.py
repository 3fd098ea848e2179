"""One group and what belongs to it. Each part is read when a rule first asks for it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from playbooks.model import Gone, Group, Member, Ref, Unread, World, cached_property, ids, kinds, or_empty
from playbooks.model.aws.groups import LAUNCHING, Hook
from playbooks.model.aws.history import Activity
from playbooks.model.aws.machines import Instance, Nodegroup
from playbooks.model.aws.scaling import Policy
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.group.membership import Membership


class GroupView:
    def __init__(self, world: World, group: Group) -> None:
        self.world, self.group = world, group
        self.ref = Ref(world.cluster, kinds.GROUP, "", group.name)

    @classmethod
    def named(cls, world: World, name: str) -> "GroupView":
        group = world.account.group(name)
        if not isinstance(group, Group):
            raise Gone(f"asg/{name}", group)
        return cls(world, group)

    def instance_ref(self, instance_id: str) -> Ref:
        return Ref(self.world.cluster, kinds.INSTANCE, "", instance_id)

    def age(self, time: datetime) -> float:
        return (self.world.now - time).total_seconds()

    @cached_property
    def machines(self) -> dict[str, Instance]:
        return self.world.account.instances(sorted(ids(self.group.instances)))

    @cached_property
    def cluster(self) -> Membership:
        return Membership(self.world, self.group, self.machines)

    @property
    def autoscaler_read(self) -> Autoscaler | Unread | None:
        return self.cluster.autoscaler

    @cached_property
    def autoscaler(self) -> Autoscaler | None:
        """Only if it manages this group."""
        found = self.cluster.autoscaler
        return found if isinstance(found, Autoscaler) and found.manages(self.group) else None

    @property
    def minimum(self) -> int:
        """The autoscaler may have one of its own, and AWS refuses to go below the group's in any case."""
        return max(self.group.min_size, self.autoscaler.bounds(self.group)[0] if self.autoscaler else 0)

    @cached_property
    def activities(self) -> Sequence[Activity]:
        """Newest first."""
        return or_empty(self.world.account.activities(self.group.name))

    @property
    def policies(self) -> Sequence[Policy] | Unread:
        return self.world.account.policies(self.group.name)

    def hooks(self, state: str) -> list[Hook]:
        """Those that hold an instance in this state."""
        found = or_empty(self.world.account.hooks(self.group.name))
        return sorted((hook for hook in found if hook.holds_in == state), key=lambda hook: hook.name)

    @property
    def is_managed_by_eks(self) -> bool:
        return {"eks:cluster-name", "eks:nodegroup-name"} <= self.group.tags.keys()

    @cached_property
    def nodegroup(self) -> Nodegroup | Unread | None:
        """Tags can be copied, so EKS has to confirm the group as its own."""
        if not self.is_managed_by_eks:
            return None
        tags = self.group.tags
        found = self.world.account.nodegroup(tags["eks:cluster-name"], tags["eks:nodegroup-name"])
        if isinstance(found, Nodegroup) and all(e.name != self.group.name for e in found.resources.auto_scaling_groups):
            return None
        return found

    def open_activity(self, instance_id: str, *, is_launch: bool) -> Activity | None:
        about = (each for each in self.activities if each.instance_id == instance_id and each.is_open)
        return next((each for each in about if (each.is_launch if is_launch else each.is_termination)), None)

    def in_state_since(self, instance_id: str) -> datetime | None:
        """Members carry no times. The open activity's start slightly overstates the wait."""
        member, machine = self.group.member(instance_id), self.machines.get(instance_id)
        is_launching = member is not None and member.lifecycle_state in LAUNCHING
        if activity := self.open_activity(instance_id, is_launch=is_launching):
            return activity.start_time
        # An instance from a warm pool may have been running for long.
        return machine.launch_time if is_launching and machine and not self.group.warm_pool_configuration else None

    def settings(self, *roots: object) -> dict[str, Any] | None:
        """The document that a GroupCall's changes refer to. None where a part that is asked for can't be read."""
        group = self.group
        document: dict[str, Any] = {
            "MinSize": group.min_size,
            "MaxSize": group.max_size,
            "DesiredCapacity": group.desired_capacity,
            "HealthCheckGracePeriod": group.health_check_grace_period,
            "DefaultInstanceWarmup": group.warmup,
            "SuspendedProcesses": {each.process_name: "suspended" for each in group.suspended_processes},
            "Tags": group.tags,
        }
        if "Hooks" in roots:
            if isinstance(hooks := self.world.account.hooks(group.name), Unread):
                return None
            document["Hooks"] = {hook.name: {"HeartbeatTimeout": hook.heartbeat_timeout} for hook in hooks}
        if "scalingConfig" in roots or "labels" in roots:
            if not isinstance(self.nodegroup, Nodegroup):
                return None
            document |= {"scalingConfig": self.nodegroup.scaling_config, "labels": self.nodegroup.labels}
        return document


class Instances(NamedTuple):
    """All of a group's instances, or the one that was asked about."""

    view: GroupView
    only: str = ""

    def members_in(self, *states: str) -> list[Member]:
        return [each for each in self.view.group.members_in(*states) if self.only in ("", each.instance_id)]
