"""The ordered plan: which changes free which nodes, and what that saves."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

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
from playbooks.savings.hours import with_shared_hours
from playbooks.savings.minimums import of_minimums
from playbooks.savings.search import Pull, Search
from playbooks.savings.simulation import Lever, State
from playbooks.savings.sites import Sites
from playbooks.savings.swaps import Swapped, swaps_after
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
    swaps: Mapping[str, str] = field(default_factory=dict)  # the nodes that stay, in a cheaper type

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
        effect = "Together they free" if self.levers[1:] else "That frees"
        return f"{'; '.join(changes)}. {'Karpenter could then swap' if self.swaps else effect} {self.worth}."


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
            if step.monthly is not None:
                money[lever.subject.namespace] += step.monthly / len(step.levers)
        names = sorted(nodes, key=lambda each: (-money.get(each, 0), -nodes[each], each))
        return {each: (nodes[each], money.get(each)) for each in names}


def plan_savings(
    world: World, workloads: Sequence[Report], is_wanted: Callable[[Ref], bool] = lambda _: True
) -> Savings:
    """`workloads` are the answers for every workload. Only the changes to what `is_wanted` are made."""
    layout, views = _cluster(world)
    pricing = _Pricing(world, [view.node for view in views])
    falling = Lever(Ref(world.cluster, "", "", ""), [], "", removes=replicas.going_anyway(world, workloads))
    fewer = [each for each in replicas.of_replicas(world, workloads) if is_wanted(each.subject)]
    sites = Sites(world, pricing.worth, (pod for each in (falling, *fewer) for pod in each.removes))
    start = sites.start(layout, views).pulling([falling])
    smaller = [each for each in replicas.of_requests(world, sites.idle) if is_wanted(each.subject)]
    of_nodes = (*sites.levers, *of_minimums(views, start, [*fewer, *smaller]))
    levers = [*fewer, *(each for each in of_nodes if is_wanted(each.subject)), *smaller]
    start, going = start.settled(start.sites)
    steps, further = _steps(start, levers, pricing)

    promised = (*going, *(start.sites[name] for step in steps for name in step.frees))
    unsaved = list({each.source: each for site in promised for each in site.unsaved}.values())
    unjudged = [each for each in replicas.unjudged(workloads) if is_wanted(each.target)]
    unclear = [*sites.unclear, *(each.target.path for each in unjudged)]
    is_whole = not unclear and not any(each.can_hide_a_blocker for each in world.unread)
    headline = _headline(steps, further, len(going), len(views), pricing, is_whole=is_whole)
    return Savings(
        world.cluster,
        headline + _doubt(unsaved, is_whole=is_whole or not (steps or further)),
        steps,
        further,
        sorted(each.node.name for each in going),
        pricing.tariff,
        pricing.total,
        pricing.saved_by(steps),
        [f"Can't tell about {wording.names(unclear, 3)}."] * bool(unclear) + [pricing.remark],
        _gaps(world, workloads, [*unsaved, *(gap for each in unjudged for gap in each.unread), *pricing.gaps]),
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
    levers = [each for each in sites.levers if request.target in each.targets]
    # A pool may have a second lever, which goes further than this fix.
    same = [each for each in levers if any(own.request == request for own in each.fixes)]
    _, freed = state.pulling(same if same and isinstance(request.edit, SetDisruption) else levers).settled(among)
    return tuple(sorted(each.node.name for each in freed))


def _cluster(world: World) -> tuple[Layout, list[NodeView]]:
    if isinstance(layout := layout_of(world), Unread):
        raise Gone(f"The cluster's {layout.source}", layout)
    groups = [GroupView(world, each) for each in or_empty(world.account.groups())]
    group_of = {member.instance_id: view for view in groups for member in view.group.instances}
    return layout, [NodeView(world, node, group_of.get(node.instance_id)) for node in or_empty(world.nodes())]


def _steps(start: State, levers: Sequence[Lever], pricing: "_Pricing") -> tuple[list[Saving], list[Saving]]:
    """Those with exact fixes, and the further ones."""
    exact = Search(start, [each for each in levers if each.is_exact]).steps(start)
    state = exact[-1].state if exact else start
    more = [] if all(each.is_exact for each in levers) else Search(state, levers).steps(state)
    state = more[-1].state if more else state
    savings = [*map(pricing.saving, with_shared_hours(start, [*exact, *more]))]
    swaps = [pricing.swapping(*each) for each in swaps_after(state, set(levers)).items()]
    swaps.sort(key=lambda each: (-(each.monthly or 0), -each.cores))
    return savings[: len(exact)], [*savings[len(exact) :], *swaps]


def _gaps(world: World, workloads: Sequence[Report], telling: Sequence[Unread]) -> list[Unread]:
    """Every read that failed, and of what was never there to be read only what bears on the plan."""
    every = (*world.unread, *(each for report in workloads for each in report.unread))
    listed = [each for each in every if each.is_failure or each.source == kinds.BUDGET.resource]
    listed += (each for each in telling if not each.only_corroborates)
    by_source: dict[str, Unread] = {}
    for each in listed:
        by_source.setdefault(each.source, each.as_noted(each.lacks, only_corroborates=each.only_corroborates))
    return list(by_source.values())


def _headline(
    steps: Sequence[Saving], further: Sequence[Saving], going: int, nodes: int, pricing: "_Pricing", *, is_whole: bool
) -> str:
    every = wording.plural(nodes, "node")
    if steps:
        changes, freed = sum(len(each.levers) for each in steps), [name for each in steps for name in each.frees]
        subject = "This change frees" if changes == 1 else f"These {changes} changes free"
        amount = pricing.amount(freed, sum(e.cores * e.share for e in steps), pricing.saved_by(steps))
        part = ", some for part of the day" * any(each.share < 1 for each in steps)
        besides = f", besides {going} that will go without any change" * bool(going)
        return f"{subject} {len(freed)} of {every}{part}, {amount}{besides}."
    most, swapped = sum(len(each.frees) for each in further), sum(len(each.swaps) for each in further)
    gains = [f"free up to {most}"] * bool(most) + [f"make up to {swapped} cheaper"] * bool(swapped)
    if going:
        rest = "no change was found that frees more" if is_whole else "there is no telling whether more could"
        rest = f"of the rest, changes by hand could {' and '.join(gains)}" if gains else rest
        return f"{going} of {every} will go without any change, and {rest}."
    if gains:
        return (
            f"No fix that scalewhy advises frees any of the {every}, but changes by hand could {' and '.join(gains)}."
        )
    if not is_whole:
        return f"Can't tell whether a change would free any of the {every}."
    cost = f", which cost {pricing.tariff.told(pricing.total)}" if pricing.total and not pricing.unpriced else ""
    return f"No change was found that frees any of the {every}{cost}."


def _doubt(unsaved: Sequence[Unread], *, is_whole: bool) -> str:
    if unsaved:
        sources = wording.names([each.source.partition(".")[0] for each in unsaved], 3)
        return f" Fewer may go, since the plan couldn't read {sources}."
    return "" if is_whole else " That leaves out what couldn't be judged."


class _Pricing:
    def __init__(self, world: World, nodes: Sequence[Node]) -> None:
        self._offers = costs.offers_of(world, nodes)
        self.tariff = costs.tariff_for(world, self._offers.values())
        self.total = self.tariff.monthly(self._offers.values())
        self.unpriced = [each for each in nodes if self._offers[each.name] not in self.tariff.hourly]
        gap = self.tariff.gap
        self.gaps = [gap.as_noted("what some nodes cost")] if gap and self.unpriced else []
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
        worth = f"{wording.plural(len(names), 'node')}{hours}, {self.amount(names, cores, monthly)}"
        return Saving(pull.levers, names, cores, pull.share, monthly, worth)

    def swapping(self, levers: Sequence[Lever], swapped: Sequence[Swapped]) -> Saving:
        types = {each.node.name: each.replacement for each in swapped}
        cores = sum(each.saved * each.node.capacity_of("cpu") for each in swapped) / 1000
        prices = ((each, self.tariff.monthly([self._offers[each.node.name]])) for each in swapped)
        known = [each.saved * price for each, price in prices if price is not None]
        monthly = sum(known) if known else None
        told = f"{wording.names(list(types), 3)} for {wording.names(sorted(set(types.values())), 3)}"
        return Saving(levers, [], cores, 1, monthly, f"{told}, saving {self.amount(types, cores, monthly)}", types)

    def saved_by(self, steps: Sequence[Saving]) -> float | None:
        known = [each.monthly for each in steps if each.monthly is not None]
        return None if self.total is None or (steps and not known) else sum(known)

    def amount(self, nodes: Iterable[str], cores: float, monthly: float | None) -> str:
        if monthly is None:
            return f"{wording.number(cores)} cores"
        lacks_a_price = any(self._offers[name] not in self.tariff.hourly for name in nodes)
        return "at least " * lacks_a_price + self.tariff.told(monthly)

    @property
    def remark(self) -> str:
        if self.total is None:
            return "No price is known, so the plan is in nodes and cores. Give yours with --prices, or in the settings."
        types = sorted({self._offers[each.name].instance_type or "nodes without a type" for each in self.unpriced})
        lacking = f" That leaves out {wording.names(types)}, for want of a price." if types else ""
        return f"The nodes cost {self.tariff.told(self.total)} now, at {self.tariff.source}.{lacking}"


def _size(node: Node) -> float:
    return amounts(Counter({name: each.milli for name, each in node.status.capacity.items()}), 1).weight or 1
