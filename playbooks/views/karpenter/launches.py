"""What Karpenter is launching: NodePools, their NodeClaims, and whether a pool could take a pod."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from playbooks.controllers.karpenter import sizes, templates
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.model import Pod, Ref, World, cached_property, kinds, or_empty
from playbooks.model.cluster import Event
from playbooks.model.karpenter import NodeClaim, NodePool
from playbooks.model.placement import Taint
from playbooks.model.selector import Requirement
from playbooks.views.node.volumes import Volumes

RECENT = timedelta(hours=2)
STILL_SHORT = timedelta(minutes=15)


@dataclass(frozen=True)
class ClaimView:
    world: World
    claim: NodeClaim

    @property
    def ref(self) -> Ref:
        return self.world.ref(self.claim)

    @property
    def is_starting(self) -> bool:
        return not self.claim.status.condition("Initialized").is_true and not self.claim.metadata.deletion_timestamp

    def is_since(self, time: datetime | None) -> bool:
        created = self.claim.metadata.creation_timestamp
        return time is None or created is None or created >= time - timedelta(minutes=1)

    @property
    def stage(self) -> str:
        """The first one that it hasn't reached."""
        status = self.claim.status
        return next((name for name in ("Launched", "Registered") if not status.condition(name).is_true), "Initialized")

    @property
    def have_others_failed(self) -> bool:
        """A claim that doesn't register is deleted and made anew, so only its pool remembers."""
        pools = (each for each in or_empty(self.world.node_pools()) if each.name == self.claim.pool)
        return any(pool.status.condition("NodeRegistrationHealthy").is_false for pool in pools)


@dataclass(frozen=True)
class PoolView:
    world: World
    pool: NodePool
    pod: Pod | None = None  # that waits for a node

    @property
    def ref(self) -> Ref:
        return self.world.ref(self.pool)

    @cached_property
    def starting(self) -> list[ClaimView]:
        """A node that has been broken for long is its own matter, and no longer one that a pod waits for."""
        now = self.world.now
        own = (each for each in or_empty(self.world.node_claims()) if each.pool == self.pool.name)
        recent = (e for e in own if not e.status.node_name or now - (e.metadata.creation_timestamp or now) <= RECENT)
        return [
            view for claim in recent if (view := ClaimView(self.world, claim)).is_starting and self._may_take(claim)
        ]

    def _may_take(self, claim: NodeClaim) -> bool:
        labels = self.pool.spec.template.metadata.labels | claim.metadata.labels
        spec = claim.spec if claim.spec.requirements else self.pool.spec.template.spec
        return not (self.pod and templates.unmet(self.pod, spec, labels, Volumes(self.world).mounts(self.pod)))

    @cached_property
    def unmet(self) -> list[Requirement]:
        return templates.unmet_by_pool(self.pod, self.pool, Volumes(self.world).mounts(self.pod)) if self.pod else []

    @cached_property
    def taints(self) -> list[Taint]:
        """Those that the pod doesn't tolerate."""
        return templates.untolerated_of(self.pod, self.pool) if self.pod else []

    @property
    def fits(self) -> bool:
        return not self.unmet and not self.taints and not self.short_of

    @property
    def short_of(self) -> str:
        return sizes.short_of(self.pool, requests_of(self.pod.spec)) if self.pod else ""

    @cached_property
    def shortages(self) -> list[Event]:
        """EC2's refusals since the last launch that worked. Such a claim is deleted at once, but its events stay."""
        claims = [each for each in or_empty(self.world.node_claims()) if each.pool == self.pool.name]
        launches = [each.metadata.creation_timestamp for each in claims if each.is_launched]
        since = max(filter(None, [self.world.now - STILL_SHORT, *launches]))
        events = self.world.events(Ref(self.world.cluster, kinds.NODE_CLAIM.name, "", ""))
        refusals = (
            each for each in events if each.reason == "InsufficientCapacityError" and (each.last_seen or since) >= since
        )
        gone = (each for each in refusals if all(claim.name != each.involved_object.name for claim in claims))
        return [each for each in gone if each.involved_object.name.rpartition("-")[0] == self.pool.name]
