"""The nodes that an autoscaler might remove, each with what keeps it and the levers against that."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from playbooks.controllers.cluster_autoscaler import is_movable
from playbooks.controllers.eviction import refusing_budgets
from playbooks.controllers.karpenter.pods import is_budgeted
from playbooks.controllers.scale_down_loop import CORDONED
from playbooks.controllers.scheduler.layout import Layout
from playbooks.fixes.build import build, build_for
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.nodepool_set_disruption import UNDERUTILIZED, SetDisruption, opening
from playbooks.fixes.kinds.pdb_budgets import AllowOne
from playbooks.judge.node import keepers_of
from playbooks.model import kinds, or_empty
from playbooks.model.cluster import Node
from playbooks.model.fix import Edit, Fix, FixRequest, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.rules.node import remedies
from playbooks.rules.node.group_at_min import of_minimum
from playbooks.savings.simulation import Keeper, Lever, Site, State
from playbooks.views.autoscaler.options import CLUSTER_LIMITS
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.activity import REDUNDANT
from playbooks.views.workload.owners import workload_of_pod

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
    def __init__(self, world: World, worth: Callable[[Node], float]) -> None:
        self._world, self._worth = world, worth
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
        closed = {view.node.name: CORDONED for view in views if view.node.spec.unschedulable or view.is_leaving}
        expendable = [
            pod for view in views if not view.is_karpenters for pod in or_empty(view.pods) if _is_expendable(view, pod)
        ]
        # Pods are taken to go to the nodes that stay anyway where they can, and then to the cheapest and fullest.
        light = {name: site.worth for name, site in sites.items() if site.is_light(layout.pods.on(name), ())}
        fullest = sorted(layout.hosts.items(), key=lambda item: (light.get(item[0], 0), item[1].room.get("cpu", 0)))
        layout = replace(layout, hosts=dict(fullest), closed=closed).without(expendable)
        waiting = [pod for view in leaving for pod in view.work if pod.is_live]
        return State(sites, layout.reserving(waiting), self._spare)

    def _site(self, view: NodeView) -> Site | None:
        if not or_empty(view.pods) and (self._world.is_partial or isinstance(view.pods, Unread)):
            return None  # every node runs some pod, so this one's weren't read
        findings = keepers_of(view)
        own = [each for each in findings if each.code not in _SIMULATED and each.subject.kind != kinds.POD.name]
        is_read = view.is_karpenters or view.is_all_read or any(each.role is Role.HOLDS for each in own)
        if not is_read or any(each.role is Role.UNCLEAR for each in findings):
            self.unclear.append(view.node.name)
            return None
        if any(each.role is Role.EXPLAINS for each in own):
            return None  # nothing is meant to remove it
        self.idle += [view] * any(each.code == "node.idle-requests" for each in findings)
        keepers = [self._of_finding(view, each) for each in own if each.role is Role.HOLDS]
        keepers += self._of_budgets(view)
        if view.is_karpenters:
            wishes = {pod.path: pod for pod in view.karpenter.as_candidate.wishes}
            return Site(view.node, self._worth(view.node), [*keepers, *self._of_opt_outs(view)], {}, wishes=wishes)
        overhead = next(
            (each for each in findings if each.code == "node.utilization" and each.role is Role.HOLDS), None
        )
        return Site(
            view.node,
            self._worth(view.node),
            [*keepers, *self._of_pods(view)],
            self._minimums(view),
            view.options.rules,
            view.options.threshold(view.node).value,
            self._of_finding(view, overhead).lever if overhead else None,
        )

    def _of_finding(self, view: NodeView, finding: Finding) -> Keeper:
        if finding.code in ("karpenter.policy", "karpenter.budget") and (request := opening(view.karpenter)):
            is_for_its_pods = request.edit == SetDisruption(UNDERUTILIZED)
            pods = [pod.path for pod in view.karpenter.reschedulable if is_for_its_pods]
            return Keeper(self._lever(request, finding.subject, finding.code, finding.headline, [request]), pods)
        requests = [fix.request for fix in finding.fixes if not isinstance(fix.request.edit, DrainNodes)][:1]
        key = repr(requests) if requests else (finding.code, finding.subject)
        subject = requests[0].target if requests else finding.subject
        return Keeper(self._lever(key, subject, finding.code, finding.headline, requests))

    def _of_pods(self, view: NodeView) -> Iterator[Keeper]:
        for pod, every in view.blockers:
            codes = [_OF_REASONS[each.reason] for each in every if each.reason in _OF_REASONS and not each.until]
            if codes and pod.is_live:
                requests = [] if "node.few-replicas" in codes else remedies.for_blockers(view, pod, every)
                yield self._of_pod(pod, codes, requests)

    def _of_opt_outs(self, view: NodeView) -> Iterator[Keeper]:
        for pod in (pod for pod, until in view.karpenter.opt_outs if until is None):
            yield self._of_pod(pod, ["karpenter.do-not-disrupt"], remedies.for_opt_out(view, pod))

    def _of_pod(self, pod: Pod, codes: Sequence[str], requests: Sequence[FixRequest]) -> Keeper:
        """A lasting fix is one lever for the whole workload. Without one, each node's pods have their own."""
        subject = workload_of_pod(self._world, pod) or self._world.ref(pod)
        lasting = next((each for each in requests[:-1] if isinstance(self._built(each), Fix)), None)
        chosen = [lasting] if lasting else requests[-1:]
        is_fixed = chosen and isinstance(self._built(chosen[0]), Fix)
        lever = self._lever(
            chosen[0] if is_fixed else subject, subject, codes[0], f"{subject} can't be evicted", chosen
        )
        lever.codes += (each for each in codes if each not in lever.codes)
        lever.targets = {*lever.targets, *(each.target for each in requests)}
        return Keeper(lever, [pod.path])

    def _of_budgets(self, view: NodeView) -> Iterator[Keeper]:
        pods = filter(is_budgeted, view.karpenter.pods) if view.is_karpenters else filter(is_movable, view.counted)
        for pod in (each for each in pods if each.is_live):
            for budget in refusing_budgets(pod, view.budgets_of(pod), in_autoscalers_simulation=not view.is_karpenters):
                ref = self._world.ref(budget)
                told = f"budget {ref.path} ({budget.rule}) allows no eviction"
                yield Keeper(self._lever(ref, ref, "node.pdb", told, [FixRequest(ref, AllowOne())]), [pod.path])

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
            self._lower_minimum(view, group)
        return takes | ({str(group.ref): 1} if group else {})

    def _lower_minimum(self, view: NodeView, group: GroupView) -> None:
        found = of_minimum(view, group)
        fixes = [build_for(view, edit) for edit in found.edits if isinstance(edit, Edit)]
        if fixes and (need := found.facts["need"]) is not None:
            lower, key = max(need, REDUNDANT), str(group.ref)
            summary = f"Lower the minimum of {group.group.name} from {group.minimum} to {lower}"
            built = [each for each in fixes if isinstance(each, Fix)]
            self._levers[key] = lever = Lever(group.ref, ["node.group-at-min"], summary, built * (built == fixes))
            lever.spares, lever.is_advised = {key: group.minimum - lower}, found.role is Role.HOLDS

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
