"""What Karpenter is launching: NodePools, their NodeClaims, and whether a pool could take a pod."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from playbooks.controllers.karpenter.swaps import largest_listed
from playbooks.controllers.scheduler.fit import Host, requests_of, unmet_selectors, untolerated
from playbooks.controllers.scheduler.volumes import Mount
from playbooks.model import Pod, Ref, World, cached_property, kinds, or_empty
from playbooks.model.cluster import Event
from playbooks.model.karpenter import POOL_LABEL, NodeClaim, NodePool
from playbooks.model.placement import ZONE, Taint
from playbooks.model.selector import Requirement
from playbooks.views.node.volumes import Volumes

RECENT = timedelta(hours=2)
STILL_SHORT = timedelta(minutes=15)
_EBS_ZONES = (
    "topology.ebs.csi.aws.com/zone",
    "topology.ebs.csi.eks.amazonaws.com/zone",
    "failure-domain.beta.kubernetes.io/zone",
)
_WELL_KNOWN = (
    "kubernetes.io/",
    "beta.kubernetes.io/",
    "node.kubernetes.io/",
    "topology.",
    "karpenter.",
    "eks.amazonaws.com/instance-",
    "eks.amazonaws.com/compute-type",
)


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
        return [view for claim in recent if (view := ClaimView(self.world, claim)).is_starting]

    @cached_property
    def unmet(self) -> list[Requirement]:
        return _unmet(self.pod, self.pool, Volumes(self.world).mounts(self.pod)) if self.pod else []

    @cached_property
    def taints(self) -> list[Taint]:
        """Those that the pod doesn't tolerate."""
        return untolerated(self.pod.spec, Host("", {}, self.pool.spec.template.spec.taints, {})) if self.pod else []

    @property
    def fits(self) -> bool:
        return not self.unmet and not self.taints and not self.is_too_small

    @property
    def is_too_small(self) -> bool:
        """Known only where the pool lists its instance types."""
        largest = largest_listed(self.pool)
        return self.pod is not None and largest is not None and requests_of(self.pod.spec)["cpu"] >= largest * 1000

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


def _unmet(pod: Pod, pool: NodePool, mounts: Sequence[Mount]) -> list[Requirement]:
    zones = [
        Requirement(ZONE, each.operator, each.values)
        for mount in mounts
        for each in _places(mount)
        if each.key in (ZONE, *_EBS_ZONES)
    ]
    offered = [each for each in pool.spec.template.spec.requirements if each.key == ZONE]
    out_of_reach = (
        e
        for e in zones
        if e.operator == "In" and not any(all(o.matches({ZONE: zone}) for o in offered) for zone in e.values)
    )
    return [*_unmet_selectors(pod, pool), *out_of_reach]


def _places(mount: Mount) -> list[Requirement]:
    terms = mount.reach.node_selector_terms if mount.reach else ()
    return [*mount.places, *(terms[0].match_expressions if len(terms) == 1 else ())]


def _unmet_selectors(pod: Pod, pool: NodePool) -> list[Requirement]:
    """A pool offers its labels, any value that its requirements allow, and the well-known labels."""
    template, terms = pool.spec.template, pod.spec.affinity.node_affinity.required
    wanted = [Requirement(key, "In", (value,)) for key, value in pod.spec.node_selector.items()]
    wanted += (each for term in (terms.node_selector_terms if terms else ()) for each in term.match_expressions)
    labels, unknown = template.metadata.labels | {POOL_LABEL: pool.name}, set()
    for need in (each for each in wanted if each.key not in labels):
        limits = [each for each in template.spec.requirements if each.key == need.key]
        values = [value for each in (need, *limits) if each.operator == "In" for value in each.values]
        if agreed := next((v for v in values if all(e.matches({need.key: v}) for e in (need, *limits))), None):
            if limits or need.key.startswith(_WELL_KNOWN):
                labels[need.key] = agreed
        elif not values and (limits or need.key.startswith(_WELL_KNOWN)):
            unknown.add(need.key)
    return unmet_selectors(pod.spec, Host("", labels, (), {}, frozenset(unknown)))
