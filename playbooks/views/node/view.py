"""One node, its pods, and whoever would remove it. Each part is read when a rule first asks for it."""

from collections.abc import Sequence
from datetime import UTC, datetime

from playbooks.controllers import cluster_autoscaler
from playbooks.controllers.cluster_autoscaler import Blocker
from playbooks.controllers.karpenter.consolidation import Move
from playbooks.controllers.karpenter.pods import is_awaited
from playbooks.controllers.scale_down_loop import Rivalry
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.model import Gone, Group, Member, Node, Pod, Unread, World, cached_property, or_empty
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.aws.groups import LEAVING
from playbooks.model.cluster import Event
from playbooks.model.karpenter import POOL_LABEL
from playbooks.views.autoscaler.loop import DRAINING_TAINT, UNNEEDED_TAINT, Loop, loop_of
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD, Options
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler
from playbooks.views.group.view import GroupView
from playbooks.views.karpenter.loop import move_of
from playbooks.views.karpenter.node import KarpenterNode
from playbooks.views.node.blockers import blockers_of, budgets_of
from playbooks.views.node.destinations import Destinations, reading_through, utilization_of
from playbooks.views.node.volumes import Volumes

_STARTUP_PREFIXES = tuple(f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("startup", "ignore"))


class NodeView:
    def __init__(self, world: World, node: Node, group: GroupView | None = None) -> None:
        self.world, self.node, self.ref = world, node, world.ref(node)
        self._known_group = group

    @classmethod
    def named(cls, world: World, name: str) -> "NodeView":
        node = world.node(name)
        if not isinstance(node, Node):
            raise Gone(f"node/{name}", node)
        return cls(world, node)

    @property
    def pods(self) -> Sequence[Pod] | Unread:
        return self.world.pods_on(self.node.name)

    @cached_property
    def work(self) -> list[Pod]:
        """The pods that would have to move."""
        return sorted((pod for pod in or_empty(self.pods) if pod.is_work), key=lambda pod: pod.path)

    def budgets_of(self, pod: Pod) -> list[DisruptionBudget]:
        return budgets_of(self.world, pod)

    @cached_property
    def events(self) -> list[Event]:
        return self.world.events(self.ref)

    @cached_property
    def group_read(self) -> GroupView | Unread | None:
        """None for a node that is known to be in no group."""
        if self._known_group or self.is_karpenters or not self.node.instance_id:
            return self._known_group
        name = self.world.account.group_name_of(self.node.instance_id)
        group = self.world.account.group(name) if isinstance(name, str) else name
        return GroupView(self.world, group) if isinstance(group, Group) else group

    @property
    def group(self) -> GroupView | None:
        return self.group_read if isinstance(self.group_read, GroupView) else None

    @property
    def member(self) -> Member | None:
        return self.group.group.member(self.node.instance_id) if self.group else None

    @cached_property
    def autoscaler_read(self) -> Autoscaler | Unread | None:
        return self.group.cluster.autoscaler if self.group else find_autoscaler(self.world)

    @property
    def autoscaler(self) -> Autoscaler | None:
        return self.autoscaler_read if isinstance(self.autoscaler_read, Autoscaler) else None

    @cached_property
    def options(self) -> Options:
        return Options(self.autoscaler, self.group.group if self.group else None)

    @property
    def is_gpu_node(self) -> bool:
        return bool(self.options.rules.gpu_resource(self.node))

    @property
    def labels(self) -> dict[str, str]:
        return self.node.metadata.labels

    @cached_property
    def counted(self) -> list[Pod]:
        return cluster_autoscaler.counted(or_empty(self.pods), self.options.rules, self.world.now)

    @cached_property
    def blockers(self) -> list[tuple[Pod, list[Blocker]]]:
        """Each pod that would have to move, with every reason why Cluster Autoscaler won't evict it."""
        pairs = []
        for pod in sorted((each for each in self.counted if each.is_work), key=lambda each: each.path):
            found = blockers_of(self.world, pod, self.budgets_of(pod), self.options.rules)
            if found and isinstance(budgets := self.world.budgets(pod.namespace), Unread) and budgets.is_failure:
                found = [each for each in found if each.reason != "system-pod"]  # it may have a budget
            pairs.append((pod, found))
        return pairs

    @property
    def is_all_read(self) -> bool:
        """Enough to say that nothing blocks it. The autoscaler's own mark says so too; files may lack the rest."""
        has_failed = isinstance(self.pods, Unread) or any(each.can_hide_a_blocker for each in self.world.unread)
        return self.marked_at(UNNEEDED_TAINT) is not None or (self.autoscaler is not None and not has_failed)

    @cached_property
    def utilization(self) -> cluster_autoscaler.Utilization:
        if self.is_karpenters:
            pods = [pod for pod in or_empty(self.pods) if not pod.is_finished]
            return cluster_autoscaler.utilization(self.node, pods, cluster_autoscaler.ScaleDownFlags())
        return utilization_of(self.world, self.node, self.counted, self.options.rules)

    @property
    def is_needed(self) -> bool:
        """Its workloads' own requests put it over the threshold, so nothing else holds it."""
        figure, threshold = self.utilization, self.options.threshold(self.node).value
        is_over = not self.options.rules.allows(figure.share, threshold)
        return is_over and figure.own_share > DEFAULT_THRESHOLD and self.node.is_ready

    @cached_property
    def loop(self) -> Loop | Unread:
        return loop_of(self.world, self.autoscaler)

    @cached_property
    def destinations(self) -> Destinations:
        """Where its pods would go: in Cluster Autoscaler's loop, or else once the empty nodes have gone."""
        if self.is_karpenters:
            moved = self.move if isinstance(self.move, Unread) else self.move.destinations
            return (isinstance(moved, dict) and Volumes(self.world).gap(self.karpenter.reschedulable)) or moved
        pods, name = [pod for pod in self.counted if cluster_autoscaler.is_movable(pod)], self.node.name
        if not pods or isinstance(self.loop, Unread):
            return self.loop if pods and isinstance(self.loop, Unread) else {}
        outcome = self.loop.outcome
        found = outcome.unneeded.get(name) or outcome.stranded.get(name)
        if found is None:
            moves = reading_through(self.world, self.loop.without_empty_nodes).empty(
                [name], pods, self.options.rules.emptied_node
            )
            found = moves if isinstance(moves, Stranded) else moves.destinations
        gap = Volumes(self.world).gap(pods)
        return found if isinstance(found, Stranded) else gap or found

    @property
    def rivalry(self) -> Rivalry | None:
        """Where it competes with other nodes for the same room."""
        found = None if self.is_karpenters or isinstance(self.loop, Unread) else self.loop.outcome.rivalry
        return found if found and self.node.name in found.nodes else None

    @property
    def rivals_at_minimum(self) -> Rivalry | None:
        """Where more of its group's nodes are unneeded than the minimum lets go."""
        if self.is_karpenters or self.is_leaving or isinstance(self.loop, Unread):
            return None
        return self.loop.at_minimum.get(self.node.name)

    @property
    def contest(self) -> Rivalry | None:
        """The nodes among which it is one that could go, where they can't all."""
        if not self.is_karpenters:
            return self.rivals_at_minimum or self.rivalry
        return self.karpenter.surplus or (self.move.rivalry if isinstance(self.move, Move) else None)

    @property
    def is_at_group_minimum(self) -> bool:
        return self.group is not None and self.group.group.desired_capacity <= self.group.minimum

    @property
    def counts_as_ready(self) -> bool:
        """To Cluster Autoscaler, which also waits for a labelled GPU and for declared start-up taints to go."""
        declared = [key for kind in ("startup", "ignore") for key in self.options.flags.all(f"{kind}-taint")]
        is_tainted = any(e.key in declared or e.key.startswith(_STARTUP_PREFIXES) for e in self.node.spec.taints)
        return self.node.is_ready and not is_tainted and (bool(self.node.gpus) or not self.is_gpu_node)

    @property
    def cloud(self) -> str:
        provider = self.node.spec.provider_id.partition(":")[0]
        return provider if provider not in ("", "aws") else self.options.flags.text("cloud-provider", "aws")

    @property
    def is_on_another_cloud(self) -> bool:
        return self.cloud != "aws"

    @property
    def is_karpenters(self) -> bool:
        return POOL_LABEL in self.labels

    @cached_property
    def karpenter(self) -> KarpenterNode:
        return KarpenterNode(self.world, self.node)

    @property
    def is_auto_modes(self) -> bool:
        return self.is_karpenters and self.karpenter.is_auto_modes

    @cached_property
    def move(self) -> Move | Unread:
        """What Karpenter's consolidation would do with it."""
        return move_of(self.karpenter)

    @cached_property
    def awaited(self) -> list[Pod]:
        """The pods that its drain waits for. Karpenter's also evicts DaemonSets', and those are listed last."""
        if not self.is_karpenters:
            return self.work
        pods = (pod for pod in or_empty(self.pods) if is_awaited(pod, self.world.now))
        return sorted(pods, key=lambda pod: (pod.is_daemon, pod.path))

    def marked_at(self, taint_key: str) -> datetime | None:
        """The autoscaler's taints hold the time as their value."""
        values = (taint.value for taint in self.node.spec.taints if taint.key == taint_key)
        return next((datetime.fromtimestamp(int(v), UTC) for v in values if v.isdecimal() and len(v) == 10), None)

    @property
    def is_leaving(self) -> bool:
        if self.is_karpenters:
            return self.karpenter.is_leaving
        is_tainted = any(taint.key == DRAINING_TAINT for taint in self.node.spec.taints)
        is_terminating = self.member is not None and self.member.lifecycle_state in LEAVING
        return is_tainted or is_terminating or self.node.metadata.deletion_timestamp is not None

    @property
    def leaving_since(self) -> datetime | None:
        if self.is_karpenters:
            return self.karpenter.deleted_at or self.karpenter.chosen_at
        times = [self.marked_at(DRAINING_TAINT), self.node.metadata.deletion_timestamp]
        times += (taint.time_added for taint in self.node.spec.taints if taint.key.endswith("/unschedulable"))
        times += [self.group.in_state_since(self.node.instance_id)] if self.group and self.member else []
        return min(filter(None, times), default=None)
