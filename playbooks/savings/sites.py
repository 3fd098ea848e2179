"""The nodes that an autoscaler might remove, each with what keeps it and the levers against that."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from playbooks.controllers.cluster_autoscaler import is_movable
from playbooks.controllers.eviction import closing_loss, refusing_budgets
from playbooks.controllers.karpenter.consolidation import UNINITIALIZED, Move
from playbooks.controllers.karpenter.pods import is_budgeted
from playbooks.controllers.scale_down_loop import CORDONED
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.controllers.scheduler.layout import Layout
from playbooks.fixes.build import build
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.nodepool_set_disruption import SetDisruption, opening
from playbooks.fixes.kinds.pdb_budgets import AllowOne, keeps_a_fixed_count
from playbooks.judge.node import keepers_of
from playbooks.model import kinds, or_empty
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.cluster import Node
from playbooks.model.fix import Fix, FixRequest, Refusal
from playbooks.model.karpenter import POOL_LABEL, NodePool
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.rules.node import remedies
from playbooks.savings.caveats import gaps_of, harm_of_evicting
from playbooks.savings.simulation import Keeper, Lever, Site, State
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.autoscaler.options import CLUSTER_LIMITS, DEFAULT_THRESHOLD
from playbooks.views.karpenter.consolidation import refusal_to_swap
from playbooks.views.node.blockers import budgets_of
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import owner_or_self

LONGEST_WAIT = timedelta(days=1)  # a timer that ends later keeps its node
_POLICY, _BUDGET, _TIMER = "karpenter.policy", "karpenter.budget", "karpenter.timer"
_OF_REASONS = {
    "not-evictable": "node.pod-not-evictable",
    "no-controller": "node.pod-no-controller",
    "system-pod": "node.system-pod",
    "local-storage": "node.pod-local-storage",
    "few-replicas": "node.few-replicas",
}
# The simulation works these out for itself, since they change as pods go.
_SIMULATED = (
    *_OF_REASONS.values(),
    *("node.pdb", "node.utilization", "node.no-room", "node.group-at-min", "node.idle-requests"),
    *("node.cluster-minimum", "karpenter.no-cheaper"),
)


class Sites:
    def __init__(self, world: World, worth: Callable[[Node], float], removable: Iterable[Pod] = ()) -> None:
        """`removable` are the pods that fewer replicas may take away."""
        self._world, self._worth = world, worth
        self._budgets = {pod.path: [world.ref(each).path for each in budgets_of(world, pod)] for pod in removable}
        self._shrinking = {budget for own in self._budgets.values() for budget in own}
        self._levers: dict[Hashable, Lever] = {}
        self._spare: dict[str, int] = {}
        self.idle: list[NodeView] = []  # kept by requests that are hardly used
        self.unclear: list[str] = []

    @property
    def levers(self) -> list[Lever]:
        return list(self._levers.values())

    def start(self, layout: Layout, views: Sequence[NodeView]) -> State:
        """Before any node has gone."""
        sites = {view.node.name: site for view in views if not view.is_leaving and (site := self._site(view))}
        leaving = [view for view in views if view.is_leaving]
        closed = {e.node.name: UNINITIALIZED for e in views if e.is_karpenters and not e.karpenter.is_initialized}
        closed |= {view.node.name: CORDONED for view in views if view.node.spec.unschedulable or view.is_leaving}
        expendable = [
            pod for view in views if not view.is_karpenters for pod in or_empty(view.pods) if _is_expendable(view, pod)
        ]
        # Pods are taken to go to the nodes that stay anyway where they can, and then to the cheapest and fullest.
        light = {name: site.worth for name, site in sites.items() if site.is_light(layout.pods.on(name), ())}
        fullest = sorted(layout.hosts.items(), key=lambda item: (light.get(item[0], 0), item[1].room.get("cpu", 0)))
        layout = replace(layout, hosts=dict(fullest), closed=closed).without(expendable)
        waiting = [pod for view in leaving for pod in view.work if pod.is_live]
        return State(sites, layout.reserving(waiting), self._spare, self._budgets)

    def _site(self, view: NodeView) -> Site | None:
        if not or_empty(view.pods) and (self._world.is_partial or isinstance(view.pods, Unread)):
            return None  # every node runs some pod, so this one's weren't read
        findings = keepers_of(view)
        own = [each for each in findings if each.code not in _SIMULATED and each.subject.kind != kinds.POD.name]
        is_read = view.is_karpenters or view.is_all_read or any(each.role is Role.HOLDS for each in own)
        gaps = gaps_of(view)
        if not is_read or any(each.is_failure for each in gaps) or any(each.role is Role.UNCLEAR for each in findings):
            self.unclear.append(view.node.name)
            return None
        if any(each.role is Role.EXPLAINS for each in own):
            return None  # nothing is meant to remove it
        self.idle += [view] * any(each.code == "node.idle-requests" for each in findings)
        holding = [each for each in own if each.role is Role.HOLDS or self._is_long_wait(each)]
        if view.is_karpenters:
            return self._under_karpenter(view, holding, gaps)
        overhead = next(
            (each for each in findings if each.code == "node.utilization" and each.role is Role.HOLDS), None
        )
        return Site(
            view.node,
            self._worth(view.node),
            [*map(self._of_finding, holding), *self._of_budgets(view), *self._of_pods(view)],
            self._minimums(view),
            view.options.rules,
            view.options.threshold(view.node).value,
            self._of_finding(overhead).lever if overhead else None,
            unsaved=gaps,
            full_below=_full_below(view),
        )

    def _under_karpenter(self, view: NodeView, holding: Sequence[Finding], gaps: Sequence[Unread]) -> Site:
        node, of_pool = view.karpenter, self._of_pool(view)
        if any(each.while_empty == node.is_empty for each in of_pool):
            holding = [each for each in holding if each.code not in (_POLICY, _BUDGET)]
        keepers = [*of_pool, *self._of_long_timer(view), *map(self._of_finding, holding)]
        keepers += (*self._of_budgets(view), *self._of_opt_outs(view))
        candidate = node.as_candidate
        return Site(
            view.node,
            self._worth(view.node),
            keepers,
            {},
            wishes={pod.path: pod for pod in candidate.wishes},
            candidate=candidate,
            may_be_swapped=not refusal_to_swap(view),
            unsaved=gaps,
        )

    def _of_pool(self, view: NodeView) -> list[Keeper]:
        """Other settings apply to an empty node, and pods may come or go before this one's turn."""
        node = view.karpenter
        requests = self._world.derived(
            ("openings", view.labels[POOL_LABEL]), lambda: {e: opening(node, is_empty=e) for e in (True, False)}
        )
        levers: dict[SetDisruption, Lever] = {}
        keepers = []
        for is_empty, request in requests.items():
            if request and isinstance(edit := request.edit, SetDisruption):
                codes = [_POLICY] * bool(edit.policy or edit.after) + [_BUDGET] * bool(edit.opened_budgets)
                told = f"NodePool {request.target.name} keeps its nodes"
                levers[edit] = self._lever(request, request.target, codes[0], told, [request])
                levers[edit].codes = codes
                pods = [] if is_empty else [pod.path for pod in node.reschedulable]
                keepers.append((edit, Keeper(levers[edit], pods, while_empty=is_empty)))
        return [
            replace(keeper, wider=next((levers[e] for e in levers if e != edit and e.includes(edit)), None))
            for edit, keeper in keepers
        ]

    def _of_long_timer(self, view: NodeView) -> Iterator[Keeper]:
        """Each pod that comes or goes starts it again, so only a node that needs no change may be near its end."""
        node, pool = view.karpenter, view.karpenter.pool
        if not isinstance(pool, NodePool):
            return
        written = pool.spec.disruption.consolidate_after
        if seconds_in(written, 0) <= LONGEST_WAIT.total_seconds():
            return
        is_free = node.is_free_but_for_timers and isinstance(view.move, Move) and view.move.is_possible
        if not is_free or self._lasts(node.settles_at):
            ref, told = self._world.ref(pool), f"NodePool {pool.name} waits {written} before it consolidates a node"
            yield Keeper(self._lever((_TIMER, ref), ref, _TIMER, told, []))

    def _is_long_wait(self, finding: Finding) -> bool:
        """A pool's timer has a keeper of its own, and its freezes recur by design."""
        is_timed = finding.role is Role.WAITS and finding.ends_at is not None
        return is_timed and finding.code not in (_TIMER, _BUDGET) and self._lasts(finding.ends_at)

    def _lasts(self, until: datetime | None) -> bool:
        return until is None or until > self._world.now + LONGEST_WAIT

    def _of_finding(self, finding: Finding) -> Keeper:
        requests = [fix.request for fix in finding.fixes if not isinstance(fix.request.edit, DrainNodes)][:1]
        key = repr(requests) if requests else (finding.code, finding.subject)
        subject = requests[0].target if requests else finding.subject
        return Keeper(self._lever(key, subject, finding.code, finding.headline, requests))

    def _of_pods(self, view: NodeView) -> Iterator[Keeper]:
        for pod, every in view.blockers:
            codes = [
                _OF_REASONS[each.reason] for each in every if each.reason in _OF_REASONS and self._lasts(each.until)
            ]
            if codes and pod.is_live:
                requests = [] if "node.few-replicas" in codes else remedies.for_blockers(view, pod, every)
                yield self._of_pod(pod, codes, requests)

    def _of_opt_outs(self, view: NodeView) -> Iterator[Keeper]:
        for pod in (pod for pod, until in view.karpenter.opt_outs if self._lasts(until)):
            yield self._of_pod(pod, ["karpenter.do-not-disrupt"], remedies.for_opt_out(view, pod))

    def _of_pod(self, pod: Pod, codes: Sequence[str], requests: Sequence[FixRequest]) -> Keeper:
        """A lasting fix is one lever for the whole workload. Without one, each node's pods have their own."""
        subject = owner_or_self(self._world, pod)
        lasting = next((each for each in requests[:-1] if isinstance(self._built(each), Fix)), None)
        chosen = [lasting] if lasting else requests[-1:]
        is_fixed = chosen and isinstance(self._built(chosen[0]), Fix)
        lever = self._lever(
            chosen[0] if is_fixed else subject, subject, codes[0], f"{subject} can't be evicted", chosen
        )
        lever.codes += (each for each in codes if each not in lever.codes)
        lever.targets = {*lever.targets, *(each.target for each in requests)}
        if lever.is_exact and (harm := harm_of_evicting(self._world, pod)):
            lever.summary, lever.is_advised = f"{lever.summary}, which {harm}", False
        return Keeper(lever, [pod.path])

    def _of_budgets(self, view: NodeView) -> Iterator[Keeper]:
        pods = filter(is_budgeted, view.karpenter.pods) if view.is_karpenters else filter(is_movable, view.counted)
        for pod in (each for each in pods if each.is_live):
            budgets = view.budgets_of(pod)
            refusing = refusing_budgets(pod, budgets, in_autoscalers_simulation=not view.is_karpenters)
            for budget in budgets:
                ref, lever = self._world.ref(budget), None
                if budget in refusing:
                    told = f"budget {ref.path} ({budget.rule}) allows no eviction"
                    lever = self._lever(ref, ref, "node.pdb", told, [FixRequest(ref, AllowOne())])
                    yield Keeper(lever, [pod.path])
                if ref.path in self._shrinking and (loss := _closing_loss(budget, lever)) is not None:
                    told = f"with fewer replicas, budget {ref.path} allows no eviction"
                    later = self._lever(("closing", ref), ref, "node.pdb", told, [])
                    yield Keeper(later, [pod.path], budget=ref.path, closing_loss=loss)

    def _minimums(self, view: NodeView) -> dict[str, int]:
        takes = {}
        for flag, (resource, unit) in CLUSTER_LIMITS.items():
            if (least := view.options.flags.text(flag).partition(":")[0]).isdecimal() and int(least):
                if flag not in self._spare:
                    total = sum(node.capacity_of(resource) for node in or_empty(self._world.nodes()))
                    self._spare[flag] = total - int(least) * unit
                takes[flag] = view.node.capacity_of(resource)
        if (group := view.group) and (key := str(group.ref)) not in self._spare:
            self._spare[key] = group.group.desired_capacity - group.minimum
        return takes | ({str(group.ref): 1} if group else {})

    def _lever(self, key: Hashable, subject: Ref, code: str, trouble: str, requests: Sequence[FixRequest]) -> Lever:
        if key not in self._levers:
            fixes = [fix for fix in map(self._built, requests) if isinstance(fix, Fix)]
            summary = fixes[0].summary if fixes else f"Mend this: {trouble}".removesuffix(".")
            summary += "" if subject.name in summary else f" ({subject.path})"
            self._levers[key] = Lever(subject, [code], summary, fixes, {each.target for each in requests})
        return self._levers[key]

    def _built(self, request: FixRequest) -> Fix | Refusal:
        return self._world.derived(("fix", repr(request)), lambda: build(self._world, request))


def _is_expendable(view: NodeView, pod: Pod) -> bool:
    return not pod.is_finished and pod.spec.priority < view.options.rules.expendable_below


def _closing_loss(budget: DisruptionBudget, lever: Lever | None) -> int | None:
    """One that is closed today is judged as its fix would leave it."""
    if lever:
        return 1 if any(map(keeps_a_fixed_count, lever.fixes)) else None
    return closing_loss(budget, budget.status.expected_pods or budget.status.current_healthy) if budget.status else None


def _full_below(view: NodeView) -> dict[str, float]:
    """The room at which its movable pods alone are over the threshold. That spares adding them up at each try."""
    if view.options.rules.gpu_resource(view.node):
        return {}
    free = 1 - max(view.options.threshold(view.node).value, DEFAULT_THRESHOLD)
    others = [requests_of(pod.spec) for pod in or_empty(view.pods) if pod.is_terminating or not is_movable(pod)]
    sizes = {name: size.milli for name, size in view.node.status.allocatable.items() if name in ("cpu", "memory")}
    return {name: free * size - sum(each[name] for each in others) - 1 for name, size in sizes.items()}
