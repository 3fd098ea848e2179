"""The AWS half of a World: one account in one region."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from playbooks.model.aws.groups import Group, Hook, Membership, PooledInstance
from playbooks.model.aws.history import Activity, Refresh
from playbooks.model.aws.machines import Console, Instance, InstanceType, Nodegroup, TemplateVersion
from playbooks.model.aws.scaling import Alarm, Attribute, Policy, ScheduledAction
from playbooks.model.unread import Gap, Reads, Unread, only, or_empty

T = TypeVar("T")


class AccountSource(Protocol):
    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        """The records with any of these keys. Groups alone may be asked for without any, which gives them all."""


class NoAccount:
    def find(self, record: type[T], keys: Sequence[str]) -> Unread:
        return Unread("Auto Scaling groups", "no AWS region is set", Gap.NOT_SET_UP)


class Account:
    def __init__(self, source: AccountSource, reads: Reads) -> None:
        self.source = source
        self._reads = reads

    def groups(self) -> Sequence[Group] | Unread:
        return self._find(Group, "the groups' sizes, tags and instances")

    @property
    def node_group_names(self) -> dict[str, str]:
        """Of the groups that have been read, by each group's name."""
        groups = (each for read in self._reads.under("aws", Group.__name__) for each in or_empty(read))
        return {each.name: each.node_group_name for each in groups if each.node_group_name}

    def group(self, name: str) -> Group | Unread | None:
        return only(self._find(Group, "the group itself", name))

    def group_name_of(self, instance_id: str) -> str | Unread | None:
        """An instance that has left its group is traced by its tag, for as long as EC2 remembers it."""
        found = only(self._find(Membership, "which group the instance is in", instance_id))
        if isinstance(found, Membership):
            return found.auto_scaling_group_name
        former = self.instances([instance_id]).get(instance_id)
        return (former.tags.get("aws:autoscaling:groupName") if former else None) or found

    def hooks(self, group: str) -> Sequence[Hook] | Unread:
        return self._find(Hook, "which hooks there are, and when they time out", group)

    def activities(self, group: str) -> Sequence[Activity] | Unread:
        """Newest first."""
        found = self._find(Activity, "how long instances have waited, and why launches failed", group)
        if isinstance(found, Unread):
            return found
        return sorted(found, key=lambda each: (each.start_time, each.description), reverse=True)

    def policies(self, group: str) -> Sequence[Policy] | Unread:
        return self._find(Policy, "what lowers the desired capacity", group)

    def alarms(self, names: Sequence[str]) -> Sequence[Alarm] | Unread:
        return self._find(Alarm, "whether the policies' alarms fire", *names) if names else ()

    def scheduled_actions(self, group: str) -> Sequence[ScheduledAction] | Unread:
        return self._find(ScheduledAction, "whether a schedule sets the size", group)

    def refreshes(self, group: str) -> Sequence[Refresh] | Unread:
        return self._find(Refresh, "whether an instance refresh is running", group)

    def warm_pool(self, group: str) -> Sequence[PooledInstance] | Unread:
        return self._find(PooledInstance, "the pooled instances", group)

    def instances(self, ids: Sequence[str]) -> dict[str, Instance]:
        """One that is missing here may just be unread."""
        return {each.instance_id: each for each in or_empty(self.instance_list(ids))}

    def instance_list(self, ids: Sequence[str]) -> Sequence[Instance] | Unread:
        return self._find(Instance, "when instances started, and their tags", *ids) if ids else ()

    def console(self, instance_id: str) -> Console | Unread | None:
        return only(self._find(Console, "how far the boot got", instance_id))

    def nodegroup(self, cluster: str, name: str) -> Nodegroup | Unread | None:
        return only(self._find(Nodegroup, "the node group's settings and health", f"{cluster} {name}"))

    def template_version(self, template_id: str, version: str) -> TemplateVersion | Unread | None:
        return only(self._find(TemplateVersion, "an empty group's instance type", f"{template_id} {version}"))

    def instance_type(self, name: str) -> InstanceType | Unread | None:
        return only(self._find(InstanceType, "the size of an empty group's nodes", name))

    def deregistration_delay(self, target_group: str) -> int | None:
        attributes = or_empty(self._find(Attribute, "when the draining ends", target_group))
        delay = next((each.value for each in attributes if each.key == "deregistration_delay.timeout_seconds"), "")
        return int(delay) if delay.isdecimal() else None

    def _find(self, record: type[T], lacks: str, *keys: str) -> Sequence[T] | Unread:
        return self._reads.once(("aws", record.__name__, *keys), lacks, lambda: self.source.find(record, keys))
