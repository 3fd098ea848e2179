"""A pod that waits for a node, and the groups and NodePools that could bring one."""

from datetime import datetime, timedelta
from typing import NamedTuple

from playbooks.controllers.cluster_autoscaler import ANNOTATION
from playbooks.model import Pod, Unread, World, cached_property, or_empty
from playbooks.model.cluster import Event
from playbooks.views.autoscaler.flags import Flags, seconds_in
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler
from playbooks.views.group.view import GroupView
from playbooks.views.karpenter.launches import PoolView
from playbooks.views.launch.candidates import Candidate, candidates

NOTICED_WITHIN_SECONDS = 120
AT_MAXIMUM = "max node group size reached"


class PodView:
    def __init__(self, world: World, pod: Pod) -> None:
        self.world, self.pod, self.ref = world, pod, world.ref(pod)

    @property
    def events(self) -> list[Event]:
        return self.world.events(self.ref)

    @property
    def autoscalers_verdict(self) -> Event | None:
        return next((e for e in reversed(self.events) if e.reason in ("TriggeredScaleUp", "NotTriggerScaleUp")), None)

    @property
    def autoscalers_refusal(self) -> str:
        """Empty where it names a backoff, since that group may fit and its trouble is in AWS."""
        verdict = self.autoscalers_verdict
        is_refusal = verdict is not None and verdict.reason == "NotTriggerScaleUp"
        return verdict.message if verdict and is_refusal and "backoff" not in verdict.message else ""

    @property
    def age(self) -> timedelta | None:
        created = self.pod.metadata.creation_timestamp
        return self.world.now - created if created else None

    @property
    def noticed_by(self) -> datetime | None:
        """When Cluster Autoscaler should have acted on it. It may be told to leave new pods alone for a while."""
        created, flags = self.pod.metadata.creation_timestamp, self.autoscaler.flags if self.autoscaler else Flags(None)
        own = seconds_in(self.pod.metadata.annotations.get(f"{ANNOTATION}pod-scale-up-delay", ""), 0)
        delay = max(own, flags.seconds("new-pod-scale-up-delay", 0))
        lag = max(NOTICED_WITHIN_SECONDS, 2 * flags.seconds("scan-interval", 10))
        return created + timedelta(seconds=delay + lag) if created else None

    @property
    def is_new(self) -> bool:
        return self.noticed_by is not None and self.world.now <= self.noticed_by

    @property
    def schedulers_verdict(self) -> str:
        said = (e.message for e in reversed(self.events) if e.reason == "FailedScheduling" and e.author != "karpenter")
        message = next(said, "") or self.pod.status.condition("PodScheduled").message
        return message.partition(" preemption:")[0]

    @cached_property
    def autoscaler_read(self) -> Autoscaler | Unread | None:
        return find_autoscaler(self.world)

    @property
    def autoscaler(self) -> Autoscaler | None:
        return self.autoscaler_read if isinstance(self.autoscaler_read, Autoscaler) else None

    @cached_property
    def candidates(self) -> list[Candidate]:
        """This cluster's groups, each with what its next node would lack."""
        groups = self.world.account.groups()
        return [] if isinstance(groups, Unread) else candidates(self.world, self.pod, groups, self.autoscaler)

    @property
    def fitting_groups(self) -> list[GroupView]:
        return [each.view for each in self.candidates if each.fits]

    @property
    def usable_groups(self) -> list[GroupView]:
        """Without those that the autoscaler ignores, unless they are growing anyway."""
        autoscaler = self.autoscaler
        return [
            e for e in self.fitting_groups if not autoscaler or autoscaler.may_manage(e.group) or e.group.surplus < 0
        ]

    @cached_property
    def pools(self) -> list[PoolView]:
        return [PoolView(self.world, pool, self.pod) for pool in or_empty(self.world.node_pools())]

    @property
    def is_auto_modes(self) -> bool:
        """A pool of EKS Auto Mode could take it, so no Karpenter in the cluster is needed."""
        return any(each.fits and each.pool.spec.template.spec.is_auto_modes for each in self.pools)


class GroupForPod(NamedTuple):
    view: GroupView
    pod: Pod
