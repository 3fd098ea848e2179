"""What Karpenter is launching: NodePools, their NodeClaims, and whether a pool could take a pod."""

from dataclasses import dataclass
from datetime import timedelta

from playbooks.controllers.scheduler.fit import Host, unmet_selectors, untolerated
from playbooks.model import Pod, Ref, World, cached_property, or_empty
from playbooks.model.karpenter import POOL_LABEL, NodeClaim, NodePool
from playbooks.model.placement import Taint
from playbooks.model.selector import Requirement

RECENT = timedelta(hours=2)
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
        return _unmet(self.pod, self.pool) if self.pod else []

    @cached_property
    def taints(self) -> list[Taint]:
        """Those that the pod doesn't tolerate."""
        return untolerated(self.pod.spec, Host("", {}, self.pool.spec.template.spec.taints, {})) if self.pod else []

    @property
    def fits(self) -> bool:
        return not self.unmet and not self.taints


def _unmet(pod: Pod, pool: NodePool) -> list[Requirement]:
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
