"""The ordered plan: which changes free which nodes, and what that saves."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from playbooks import wording
from playbooks.controllers.scheduler.layout import Layout
from playbooks.digest.compiling import Digest, Row
from playbooks.digest.waste import amounts
from playbooks.fixes.kinds.node_annotate import UnmarkNode
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.nodepool_set_disruption import SetDisruption
from playbooks.fixes.kinds.pdb_budgets import AllowOne, CoverWithBudget
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.fixes.kinds.workload_allow_eviction import MarkTemplate
from playbooks.model import kinds, or_empty
from playbooks.model.cluster import Node
from playbooks.model.fix import Fix
from playbooks.model.kinds import Ref
from playbooks.model.place import Place
from playbooks.model.pods import Pod
from playbooks.model.prices import Tariff
from playbooks.model.report import Report
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.savings import costs, replicas
from playbooks.savings.search import Pull, Search
from playbooks.savings.simulation import Lever
from playbooks.savings.sites import Sites
from playbooks.views.group.view import GroupView
from playbooks.views.node.destinations import layout_of
from playbooks.views.node.view import NodeView

_OF_NODES = (AllowEviction, MarkTemplate, AllowOne, CoverWithBudget, SetDisruption, UnmarkNode)


@dataclass(frozen=True)
class Saving:
    """One step. Its levers free nothing unless they are all pulled."""

    levers: Sequence[Lever]
    frees: Sequence[str]
    cores: float
    share: float  # of the time
    monthly: float | None
    worth: str  # in words

    @property
    def subject(self) -> Ref:
        return self.levers[0].subject

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(code for each in self.levers for code in each.codes))

    @property
    def fixes(self) -> list[Fix]:
        return [fix for each in self.levers for fix in each.fixes]

    @property
    def summary(self) -> str:
        changes = [each.summary for each in self.levers[:4]]
        changes += [f"and {len(self.levers) - 4} more changes"] * (len(self.levers) > 4)
        return f"{'; '.join(changes)}. {'Together they free' if self.levers[1:] else 'That frees'} {self.worth}."


@dataclass(frozen=True)
class Savings:
    cluster: str
    headline: str
    steps: Sequence[Saving]
    further: Sequence[Saving]  # upper bounds, outside the total
    going: Sequence[str]  # by themselves
    tariff: Tariff
    monthly_cost: float | None
    monthly_saving: float | None
    remarks: Sequence[str]
    unread: Sequence[Unread]
    place: Place

    @property
    def by_namespace(self) -> dict[str, tuple[float, float | None]]:
        """Nodes, and money. A step is shared equally among its changes, and pools and groups are under ""."""
        nodes, money = defaultdict[str, float](float), defaultdict[str, float](float)
        for step, lever in ((each, lever) for each in self.steps for lever in each.levers):
            nodes[lever.subject.namespace] += len(step.frees) / len(step.levers)
            money[lever.subject.namespace] += (step.monthly or 0) / len(step.levers)
        names = sorted(nodes, key=lambda each: (-money[each], -nodes[each], each))
        return {each: (nodes[each], None if self.monthly_saving is None else money[each]) for each in names}


def plan_savings(
    world: World, workloads: Sequence[Report], is_wanted: Callable[[Ref], bool] = lambda _: True
) -> Savings:
    """`workloads` are the answers for every workload. Only the changes to what `is_wanted` are made."""
    layout, views = _cluster(world)
    pricing = _Pricing(world, [view.node for view in views])
    sites = Sites(world, pricing.worth)
    state = sites.start(layout, views)
    levers = [*replicas.of_replicas(world, workloads), *sites.levers, *replicas.of_requests(world, sites.idle)]
    levers = [each for each in levers if is_wanted(each.subject)]
    falling = Lever(Ref(world.cluster, "", "", ""), [], "", removes=replicas.going_anyway(world, workloads))
    state, going = state.pulling([falling]).settled(state.sites)
    exact = Search(state, [each for each in levers if each.is_exact]).steps(state)
    state = exact[-1].state if exact else state
    has_more = not all(each.is_exact for each in levers)
    steps = [*map(pricing.saving, exact)]
    further = [*map(pricing.saving, Search(state, levers).steps(state) if has_more else ())]
    saved = None if pricing.total is None else sum(each.monthly or 0 for each in steps)
    gaps = [each for each in (*world.unread, *(e for report in workloads for e in report.unread)) if each.is_failure]
    gaps += [pricing.tariff.gap.as_noted("what some nodes cost")] if pricing.tariff.gap and pricing.unpriced else []
    is_whole = not sites.unclear and not any(each.can_hide_a_blocker for each in world.unread)
    remarks = [
        f"{wording.plural(len(going), 'node')} will go without any change." if going else "",
        f"Can't tell about {wording.names(sites.unclear, 3)}." if sites.unclear else "",
        pricing.remark,
    ]
    return Savings(
        world.cluster,
        _headline(steps, further, len(views), pricing, is_whole=is_whole),
        steps,
        further,
        sorted(each.node.name for each in going),
        pricing.tariff,
        pricing.total,
        saved,
        list(filter(None, remarks)),
        list({each.source: each for each in gaps}.values()),
        world.place,
    )


def ranked_by(plan: Savings, digest: Digest) -> Digest:
    """The causes that free nodes come first, in the plan's order. The rest keep theirs."""

    def place(row: Row) -> int:
        named = {(each.name, each.kind) for each in row.targets}
        for at, step in enumerate(plan.steps):
            own = {(each.subject.name, each.subject.kind) for each in step.levers}
            if row.code in step.codes and named & (own | {(name, kinds.NODE.name) for name in step.frees}):
                return at
        return len(plan.steps)

    return replace(digest, rows=tuple(sorted(digest.rows, key=place)))


def nodes_freed_by(world: World, fix: Fix) -> tuple[str, ...]:
    """For a fix that is about nodes. Nothing where that can't be told."""
    request = fix.request
    if isinstance(request.edit, DrainNodes):
        return request.edit.nodes
    if not isinstance(request.edit, _OF_NODES):
        return ()
    try:
        layout, views = _cluster(world)
    except Gone:
        return ()
    sites = Sites(world, lambda _: 1)
    state = sites.start(layout, views)
    state, _ = state.settled(state.sites)
    pod = world.pod(request.target.namespace, request.target.name) if request.target.kind == kinds.POD.name else None
    among = [pod.spec.node_name] if isinstance(pod, Pod) else state.sites
    _, freed = state.pulling(each for each in sites.levers if request.target in each.targets).settled(among)
    return tuple(sorted(each.node.name for each in freed))


def _cluster(world: World) -> tuple[Layout, list[NodeView]]:
    if isinstance(layout := layout_of(world), Unread):
        raise Gone(f"The cluster's {layout.source}", layout)
    groups = [GroupView(world, each) for each in or_empty(world.account.groups())]
    group_of = {member.instance_id: view for view in groups for member in view.group.instances}
    return layout, [NodeView(world, node, group_of.get(node.instance_id)) for node in or_empty(world.nodes())]


def _headline(
    steps: Sequence[Saving], further: Sequence[Saving], nodes: int, pricing: "_Pricing", *, is_whole: bool
) -> str:
    if steps:
        changes, freed = sum(len(each.levers) for each in steps), sum(len(each.frees) for each in steps)
        subject = "This change frees" if changes == 1 else f"These {changes} changes free"
        amount = pricing.amount(sum(e.cores * e.share for e in steps), sum(e.monthly or 0 for e in steps) or None)
        part = ", some for part of the day" * any(each.share < 1 for each in steps)
        return f"{subject} {freed} of {wording.plural(nodes, 'node')}{part}, {amount}."
    if further:
        most = sum(len(each.frees) for each in further)
        return f"No fix of scalewhy's frees a node, but changes by hand could free up to {most} of {nodes}."
    if not is_whole:
        return f"Can't tell whether a change would free any of the {wording.plural(nodes, 'node')}."
    cost = f", which cost {pricing.tariff.told(pricing.total)}" if pricing.total and not pricing.unpriced else ""
    return f"No change was found that frees any of the {wording.plural(nodes, 'node')}{cost}."


class _Pricing:
    def __init__(self, world: World, nodes: Sequence[Node]) -> None:
        self._offers = costs.offers_of(world, nodes)
        self.tariff = costs.tariff_for(world, self._offers.values())
        self.total = self.tariff.monthly(self._offers.values())
        self.unpriced = [each for each in nodes if self._offers[each.name] not in self.tariff.hourly]
        priced_size = sum(map(_size, nodes)) - sum(map(_size, self.unpriced))
        self._rate = self.total / priced_size if self.total and priced_size > 0 else 1

    def worth(self, node: Node) -> float:
        """For ranking. A node without a price goes by its size."""
        return self.tariff.monthly([self._offers[node.name]]) or self._rate * _size(node)

    def saving(self, pull: Pull) -> Saving:
        names = sorted(each.node.name for each in pull.freed)
        cores = sum(each.node.capacity_of("cpu") for each in pull.freed) / 1000
        monthly = self.tariff.monthly([self._offers[name] for name in names])
        monthly = None if monthly is None else monthly * pull.share
        hours = f" for {wording.number(24 * pull.share)} hours a day" * (pull.share < 1)
        worth = f"{wording.plural(len(names), 'node')}{hours}, {self.amount(cores, monthly)}"
        return Saving(pull.levers, names, cores, pull.share, monthly, worth)

    def amount(self, cores: float, monthly: float | None) -> str:
        return f"{wording.number(cores)} cores" if monthly is None else self.tariff.told(monthly)

    @property
    def remark(self) -> str:
        if self.total is None:
            return "No price is known, so the plan is in nodes and cores."
        types = sorted({self._offers[each.name].instance_type or "nodes without a type" for each in self.unpriced})
        lacking = f" That leaves out {wording.names(types)}, for want of a price." if types else ""
        return f"The nodes cost {self.tariff.told(self.total)} now, at {self.tariff.source}.{lacking}"


def _size(node: Node) -> float:
    return amounts(Counter({name: each.milli for name, each in node.status.capacity.items()}), 1).weight or 1
