"""One of Karpenter's nodes with its NodeClaim and NodePool, and the facts that make it a candidate or not."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from playbooks.controllers.eviction import refusing_budgets
from playbooks.controllers.karpenter import budgets
from playbooks.controllers.karpenter import pods as sets
from playbooks.controllers.karpenter.budgets import Allowance
from playbooks.controllers.karpenter.consolidation import Candidate
from playbooks.controllers.karpenter.settings import Settings
from playbooks.controllers.scale_down_loop import Rivalry
from playbooks.model import Node, Pod, Unread, World, cached_property, or_empty
from playbooks.model.karpenter import (
    CAPACITY_TYPE,
    DISRUPTED,
    DO_NOT_DISRUPT,
    INSTANCE_TYPE,
    POOL_LABEL,
    NodeClaim,
    NodePool,
)
from playbooks.model.meta import Condition, ManagedMetadata
from playbooks.model.placement import ZONE
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.karpenter.install import settings_of
from playbooks.views.node.blockers import budgets_of

BEHIND_OTHERS = timedelta(hours=6)
_FORCED_END = "karpenter.sh/nodeclaim-termination-timestamp"


class KarpenterNode:
    def __init__(self, world: World, node: Node) -> None:
        self.world, self.node, self.labels = world, node, node.metadata.labels

    @cached_property
    def pool(self) -> NodePool | Unread | None:
        pools, name = self.world.node_pools(), self.labels.get(POOL_LABEL)
        return pools if isinstance(pools, Unread) else next((each for each in pools if each.name == name), None)

    @cached_property
    def claim(self) -> NodeClaim | None:
        claims = or_empty(self.world.node_claims())
        return self.world.derived("claims by node", lambda: {e.status.node_name: e for e in claims}).get(self.node.name)

    @property
    def lacks_claim(self) -> bool:
        """Files may hold only some claims, so there the node mustn't name one as its owner either."""
        claims, owners = self.world.node_claims(), self.node.metadata.owner_references
        is_unsaved = self.world.is_partial and any(each.kind == "NodeClaim" for each in owners)
        return self.claim is None and not isinstance(claims, Unread) and not is_unsaved and self.is_initialized

    @property
    def is_auto_modes(self) -> bool:
        if self.claim and self.claim.spec.node_class_ref.group:
            return self.claim.spec.is_auto_modes
        is_its_pools = isinstance(self.pool, NodePool) and self.pool.spec.template.spec.is_auto_modes
        return is_its_pools or self.labels.get("eks.amazonaws.com/compute-type") == "auto"

    @cached_property
    def settings(self) -> Settings:
        return (
            Settings()
            if self.is_auto_modes
            else self.world.once("Karpenter's settings", lambda: settings_of(self.world))
        )

    @property
    def pods(self) -> Sequence[Pod]:
        return or_empty(self.world.pods_on(self.node.name))

    @cached_property
    def reschedulable(self) -> list[Pod]:
        return sorted(filter(sets.is_reschedulable, self.pods), key=lambda pod: pod.path)

    @property
    def is_empty(self) -> bool:
        return sets.leave_empty(self.reschedulable, self.settings)

    @property
    def reason(self) -> str:
        """Under which budgets consolidate it."""
        return budgets.EMPTY if self.is_empty else budgets.UNDERUTILIZED

    @property
    def is_initialized(self) -> bool:
        is_labelled = self.labels.get("karpenter.sh/initialized") == "true"
        return is_labelled or (self.claim is not None and self.claim.status.condition("Initialized").is_true)

    @property
    def missing_labels(self) -> list[str]:
        """Without these it has no price. A hand-written file may well lack several."""
        missing = [key for key in (INSTANCE_TYPE, CAPACITY_TYPE, ZONE) if key not in self.labels]
        return [] if self.world.is_partial and len(missing) > 1 else missing

    @property
    def is_tainted(self) -> bool:
        return any(taint.key in (DISRUPTED.key, "karpenter.sh/disruption") for taint in self.node.spec.taints)

    @property
    def deleted_at(self) -> datetime | None:
        return (self.claim.metadata.deletion_timestamp if self.claim else None) or self.node.metadata.deletion_timestamp

    @property
    def is_leaving(self) -> bool:
        return self.is_tainted or self.deleted_at is not None

    @property
    def chosen_at(self) -> datetime | None:
        """When Karpenter tainted it, to wait for its replacement."""
        chosen = self.claim.status.condition("DisruptionReason") if self.claim else None
        return chosen.last_transition_time if chosen and chosen.is_true else None

    @property
    def grace_period(self) -> timedelta | None:
        """The claim's own, since a change to the pool reaches only new claims."""
        written = self.claim.spec.termination_grace_period if self.claim else ""
        return timedelta(seconds=seconds_in(written, 0)) if written else None

    @property
    def forced_end(self) -> datetime | None:
        """When Karpenter ends a node that it is deleting, whatever blocks its drain."""
        with suppress(ValueError):
            noted = datetime.fromisoformat(self.claim.metadata.annotations.get(_FORCED_END, "") if self.claim else "")
            return noted if noted.tzinfo else None
        return self.deleted_at + self.grace_period if self.deleted_at and self.grace_period is not None else None

    @property
    def expires_at(self) -> datetime | None:
        created = self.claim.metadata.creation_timestamp if self.claim else None
        seconds = seconds_in(self.claim.spec.expire_after, -1) if self.claim else -1
        return created + timedelta(seconds=seconds) if created and seconds >= 0 else None

    @property
    def drift(self) -> Condition | None:
        drifted = self.claim.status.condition("Drifted") if self.claim else None
        return drifted if drifted and drifted.is_true else None

    @property
    def quiet_since(self) -> datetime | None:
        status = self.claim.status if self.claim else None
        return (status.last_pod_event_time or status.condition("Initialized").last_transition_time) if status else None

    @property
    def settles_at(self) -> datetime | None:
        """The end of its consolidateAfter."""
        wait = seconds_in(self.pool.spec.disruption.consolidate_after, 0) if isinstance(self.pool, NodePool) else 0
        return self.quiet_since + timedelta(seconds=wait) if self.quiet_since else None

    @property
    def is_settling(self) -> bool:
        return self.settles_at is not None and self.settles_at > self.world.now

    @cached_property
    def opt_outs(self) -> list[tuple[Pod, datetime | None]]:
        """Each pod that has opted out, DaemonSets' and static ones too, and until when. That may have passed."""
        found = ((pod, sets.opt_out(pod, self.settings)) for pod in sorted(self.pods, key=lambda pod: pod.path))
        return [(pod, opt_out.until) for pod, opt_out in found if opt_out]

    @cached_property
    def blocking_pods(self) -> list[Pod]:
        """By an opt-out that is in force, or by a disruption budget."""
        opted_out = [pod for pod, until in self.opt_outs if until is None or until > self.world.now]
        budgeted = (pod for pod in filter(sets.is_budgeted, self.pods) if pod not in opted_out)
        return [*opted_out, *(pod for pod in budgeted if refusing_budgets(pod, budgets_of(self.world, pod)))]

    @property
    def lastingly_blocking_pods(self) -> list[Pod]:
        """Without those whose opt-out runs out, and those whose budget recovers once a new pod is Ready."""
        timed = [pod for pod, until in self.opt_outs if until]
        return [pod for pod in self.blocking_pods if pod not in timed and not self._is_budget_recovering(pod)]

    def _is_budget_recovering(self, pod: Pod) -> bool:
        statuses = [each.status for each in refusing_budgets(pod, budgets_of(self.world, pod))]
        return bool(statuses) and all(each and each.current_healthy < each.expected_pods for each in statuses)

    @property
    def siblings(self) -> list["KarpenterNode"]:
        """The nodes that count for its pool's budgets. One whose instance is being terminated no longer does."""

        def of_pool() -> list[KarpenterNode]:
            nodes = (each for each in or_empty(self.world.nodes()) if each.metadata.labels.get(POOL_LABEL) == name)
            views = (KarpenterNode(self.world, each) for each in nodes)
            return [e for e in views if e.is_initialized and not e.lacks_claim and not e._is_terminating]

        name = self.labels.get(POOL_LABEL)
        return self.world.derived(("members of", name), of_pool)

    @property
    def disrupted(self) -> list["KarpenterNode"]:
        key = "disrupted of", self.labels.get(POOL_LABEL)
        return self.world.derived(key, lambda: [e for e in self.siblings if not e.node.is_ready or e.is_leaving])

    def allowance(self, reason: str) -> Allowance:
        listed = self.pool.spec.disruption.budgets if isinstance(self.pool, NodePool) else ()
        return Allowance.of(listed, reason, len(self.siblings), len(self.disrupted), self.world.now)

    def free_since(self, reason: str, since: datetime | None) -> datetime | None:
        """The latest time at which anything that is known stopped keeping it."""
        events = self.world.events(self.world.ref(self.node))
        nominated = (each.last_seen for each in events if "nominated" in f"{each.reason} {each.message}".lower())
        edited = self.pool.edited_at if isinstance(self.pool, NodePool) else None
        lifted = [self.allowance(reason).opened_at, edited, *(until for _, until in self.opt_outs), *nominated]
        return max(filter(None, [since, *lifted])) if since else None

    @property
    def replacing_pools(self) -> list[NodePool]:
        """Those that may make its replacement, its own first. One that wasn't read is taken to allow any type."""
        own = self.pool if isinstance(self.pool, NodePool) else NodePool(metadata=ManagedMetadata())
        others = (each for each in or_empty(self.world.node_pools()) if each is not own and not each.is_static)
        return [own, *(each for each in others if each.spec.template.spec.is_auto_modes == self.is_auto_modes)]

    @property
    def as_candidate(self) -> Candidate:
        daemons = [pod for pod in self.pods if not pod.is_work and not pod.is_finished]
        return Candidate(self.node, self.replacing_pools, self.reschedulable, daemons, self.settings)

    @property
    def patience(self) -> timedelta:
        """Karpenter takes one step at a time, so while others of its pool are leaving, its turn may come late."""
        return BEHIND_OTHERS if any(each.is_leaving for each in self.disrupted) else timedelta()

    @property
    def surplus(self) -> Rivalry | None:
        """In a static pool with too many nodes, those that may be deleted. The empty ones go first."""
        if not isinstance(self.pool, NodePool) or self.pool.spec.replicas is None:
            return None
        staying = [each for each in self.siblings if not each.is_leaving]
        count, empty = len(staying) - self.pool.spec.replicas, [each for each in staying if each.is_empty]
        names = sorted(each.node.name for each in (empty if len(empty) >= count else staying))
        return Rivalry(names, count, names[:count]) if count > 0 and self.node.name in names else None

    @property
    def may_be_consolidated(self) -> bool:
        """Now, going by everything but where its pods would fit."""
        return self.is_free_but_for_timers and not self.is_settling and self.allowance(self.reason).left > 0

    @property
    def is_free_but_for_timers(self) -> bool:
        """Its consolidateAfter and its pool's scheduled budgets aside."""
        pool = self.pool
        if not isinstance(pool, NodePool) or pool.is_static or pool.spec.disruption.consolidate_after == "Never":
            return False
        is_kept = self.node.metadata.annotations.get(DO_NOT_DISRUPT) == "true" or self.is_leaving
        is_allowed = self.is_empty or pool.spec.disruption.consolidation_policy != "WhenEmpty"
        is_known = self.is_initialized and not self.lacks_claim and bool(self.pods)
        will_open = self.allowance(self.reason).opens_at is not None
        return is_known and is_allowed and not is_kept and not self.blocking_pods and will_open

    @property
    def _is_terminating(self) -> bool:
        return self.claim is not None and self.claim.status.condition("InstanceTerminating").is_true
