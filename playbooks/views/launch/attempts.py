"""Each launch of a group, from its request to a working node or its end."""

import re
from dataclasses import dataclass
from datetime import datetime

from playbooks.controllers.cluster_autoscaler import ACCELERATOR
from playbooks.model import Member, Node, cached_property
from playbooks.model.aws.history import Activity
from playbooks.model.aws.machines import Console
from playbooks.views.group.view import GroupView
from playbooks.views.launch.boot_log import BootLog

RECENT_SECONDS = 3600
MOST_ENDED = 10
SAME_REQUEST_SECONDS = 120
# A node that turned Ready later than this after registering did so for the second time.
FIRST_READY_SECONDS = 1800
_NVIDIA_TYPE = re.compile(r"(?:p\d|g\d|gr\d)(?!ad)\w*(?:-\w+)?\.")


def has_nvidia_gpu(instance_type: str) -> bool:
    return bool(_NVIDIA_TYPE.match(instance_type))


def expects_gpu(node: Node) -> bool:
    labels = node.metadata.labels
    return ACCELERATOR in labels or has_nvidia_gpu(labels.get("node.kubernetes.io/instance-type", ""))


@dataclass(frozen=True)
class Attempt:
    view: GroupView
    instance_id: str
    member: Member | None  # None once it has left the group
    launch: Activity | None
    removal: Activity | None

    @property
    def node(self) -> Node | None:
        return self.view.cluster.nodes.get(self.instance_id)

    @property
    def running_at(self) -> datetime | None:
        machine = self.view.machines.get(self.instance_id)
        if machine and machine.launch_time and not (self.launch and self.view.group.warm_pool_configuration):
            return machine.launch_time
        return self.launch.start_time if self.launch else None

    @property
    def requested_at(self) -> datetime | None:
        if self.launch is None:
            return self.running_at
        lead = (self.launch.start_time - self.launch.requested_at).total_seconds()
        return self.launch.requested_at if lead <= SAME_REQUEST_SECONDS else self.launch.start_time

    @property
    def in_service_at(self) -> datetime | None:
        return self.launch.in_service_at(self.view.group.warmup or 0) if self.launch else None

    @property
    def registered_at(self) -> datetime | None:
        return self.node.metadata.creation_timestamp if self.node else None

    @property
    def ready_at(self) -> datetime | None:
        """When it first turned Ready, if that is still on record."""
        since = self.node.status.condition("Ready").last_transition_time if self.node and self.node.is_ready else None
        is_first = since and self.registered_at and (since - self.registered_at).total_seconds() <= FIRST_READY_SECONDS
        return since if is_first else None

    @property
    def ended_at(self) -> datetime | None:
        if self.launch and self.launch.has_failed:
            return self.launch.end_time or self.launch.start_time
        return self.removal.start_time if self.removal else None

    @property
    def is_present(self) -> bool:
        return self.member is not None and self.member.counts

    @property
    def is_up(self) -> bool:
        return self.node is not None and self.node.is_ready and (bool(self.node.gpus) or not expects_gpu(self.node))

    @property
    def age(self) -> float | None:
        """From the request to its end, or to now."""
        return self.seconds_to(self.ended_at or self.view.world.now)

    @property
    def boot_seconds(self) -> float | None:
        """From the request to a working node."""
        seconds = self.seconds_to(self.ready_at) if self.is_up else None
        return seconds if seconds is not None and 0 < seconds <= 2 * RECENT_SECONDS else None

    @property
    def is_recent(self) -> bool:
        latest = self.ended_at or self.ready_at or self.in_service_at or self.requested_at
        return latest is not None and self.view.age(latest) <= RECENT_SECONDS

    @cached_property
    def log(self) -> BootLog | None:
        log = BootLog.parse(self._console.output) if self._console else None
        return log.withheld() if log and not self.view.world.quotes_boot_logs else log

    @property
    def was_progressing(self) -> bool:
        """At its end, or when its console was last captured."""
        if self.log is None or self._console is None or self.running_at is None:
            return False
        seen_at = self.ended_at or self._console.timestamp or self.view.world.now
        is_stale = self.ended_at is None and self.view.age(seen_at) > 5 * 60
        return not is_stale and self.log.is_progressing((seen_at - self.running_at).total_seconds())

    def seconds_to(self, time: datetime | None) -> float | None:
        return (time - self.requested_at).total_seconds() if time and self.requested_at else None

    @cached_property
    def _console(self) -> Console | None:
        found = self.view.world.account.console(self.instance_id)
        return found if isinstance(found, Console) else None


def attempts_of(view: GroupView) -> list[Attempt]:
    """Every member, and the latest instances that are gone. Newest first."""
    return view.world.once(f"attempts of {view.group.name}", lambda: _attempts_of(view))


def _attempts_of(view: GroupView) -> list[Attempt]:
    oldest_first = [each for each in reversed(view.activities) if each.instance_id]
    launches = {each.instance_id: each for each in oldest_first if each.is_launch}
    removals = {each.instance_id: each for each in oldest_first if each.is_termination and not each.has_failed}
    members = {member.instance_id: member for member in view.group.instances}
    gone = [name for name in launches if name not in members][-MOST_ENDED:]
    found = [
        Attempt(view, name, members.get(name), launches.get(name), removals.get(name)) for name in (*members, *gone)
    ]
    return sorted(
        found, key=lambda each: (-each.requested_at.timestamp() if each.requested_at else 0, each.instance_id)
    )
