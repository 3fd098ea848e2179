"""The two questions, whichever front asks them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from bot.commands.plug_ins.discovery import installed
from bot.commands.plug_ins.new_kinds import with_playbooks
from bot.commands.plug_ins.rules import Answered, with_rules
from bot.commands.resolve import place, resolve
from bot.commands.targets import Target
from bot.errors import Unreachable, Unresolved, problem_of
from bot.sources.undecoded import PartlyRead
from playbooks import wording
from playbooks.digest.extent import Extent
from playbooks.digest.waste import waste_of
from playbooks.judge.explain import explain
from playbooks.judge.from_log import explain_from_log, logged_target
from playbooks.judge.group import explain_group
from playbooks.judge.node import explain_node
from playbooks.judge.report import WORST_FIRST
from playbooks.judge.workload import explain_workload
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.place import Place
from playbooks.model.report import Report, Verdict
from playbooks.model.selector import EVERYTHING
from playbooks.model.unread import Gap, Gone, Unread, or_empty
from playbooks.model.world import World
from playbooks.savings.costs import with_cost
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import workload_of_pod
from playbooks.views.workload.unscaled import oversized

TELL_EVERY, MOST_PENDING = 50, 10
_NOUNS = {kinds.GROUP: "group", kinds.NODE.name: "node"}


@dataclass(frozen=True)
class ScanResult:
    headline: str
    reports: list[Report]
    gaps: list[Unread]  # each read that failed, once
    place: Place

    @property
    def caveat(self) -> str:
        unread = (each for report in self.reports for each in report.unread)
        is_from_status = any(each.gap is Gap.SKIPPED and each.source.startswith("metric ") for each in unread)
        return "Custom and external metrics are taken from the HPAs' status." if is_from_status else ""


def why(world: World, target: Target, home_namespace: str = "default") -> Report:
    report = with_playbooks(world, target, home_namespace, lambda: _built_in(world, target, home_namespace))
    return with_cost(world, replace(report, place=world.place, known_as=world.account.node_group_names))


def scan(world: World, namespace: str, *, follows_nodes: bool = False, known: Mapping[Ref, Report] = {}) -> ScanResult:
    """Reports on each HPA, each ScaledObject without one (pausing deletes it), and without -n each node and group.

    A workload without an autoscaler is among them if its usage shows that fewer replicas would do.
    The reports in `known` are used as they are, for those of their targets that still exist.
    """
    hpas = world.hpas(namespace)
    groups = () if namespace else world.account.groups()
    if isinstance(hpas, Unread) and hpas.gap not in (Gap.NOT_SAVED, Gap.UNDECODABLE) and not or_empty(groups):
        raise Unreachable(f"{hpas.reason}." if hpas.gap is Gap.NOT_SET_UP else f"Can't list HPAs: {hpas.reason}.")
    listed_nodes = () if namespace else world.nodes()
    every = [*autoscalers(world, namespace), *(() if namespace else groups_and_nodes(world))]
    reports = judged(world, [each for each in every if each not in known], follows_nodes=follows_nodes)
    reports += (known[each] for each in every if each in known)
    own_names = world.account.node_group_names
    reports = [
        each if each.target.namespace or not own_names else replace(each, known_as=own_names) for each in reports
    ]
    reports += judged(world, oversized(world.afresh(), namespace), follows_nodes=follows_nodes)
    reports += (report for read in (hpas, listed_nodes) for report in _of_undecoded(world, read))
    reports.sort(key=lambda report: (WORST_FIRST.index(report.verdict), -_idle(world, report), report.target))
    unread = [*world.unread, *(each for report in reports for each in report.unread)]
    unread += (failure.unread for failure in installed().failures)  # even where there are no reports
    gaps = {each.source: each for each in unread if each.is_failure or (not reports and each.gap is not Gap.NOT_SET_UP)}
    return ScanResult(
        _tally(reports) if reports else _nothing_found(world, namespace), reports, list(gaps.values()), world.place
    )


def pending(world: World, namespace: str) -> ScanResult:
    """For one pod of each workload that has pods without a node."""
    pods = world.pods_matching(namespace, EVERYTHING) if namespace else world.pods_on("")
    if isinstance(pods, Unread):
        raise problem_of(pods, f"Can't list the pods: {pods.reason}.")
    waiting = [pod for pod in pods if pod.is_live and not pod.spec.node_name]
    oldest_last = sorted(waiting, key=lambda pod: pod.metadata.creation_timestamp or world.now, reverse=True)
    one_of_each = list({workload_of_pod(world, pod) or pod.path: world.ref(pod) for pod in oldest_last}.values())
    reports = [explain(world.afresh(), ref) for ref in one_of_each[:MOST_PENDING]]
    reports.sort(key=lambda report: WORST_FIRST.index(report.verdict))
    count = (
        f"{len(waiting)} pods of {wording.plural(len(one_of_each), 'workload')} wait" if waiting[1:] else "1 pod waits"
    )
    headline = f"{count if waiting else 'No pod waits'} for a node in {place(world, namespace)}."
    return ScanResult(headline, reports, [each for each in world.unread if each.is_failure], world.place)


def autoscalers(world: World, namespace: str) -> list[Ref]:
    hpas = or_empty(world.hpas(namespace))
    owners = {(hpa.namespace, hpa.scaled_object_name) for hpa in hpas}
    bare = [each for each in or_empty(world.scaled_objects(namespace)) if (each.namespace, each.name) not in owners]
    return [world.ref(resource) for resource in (*hpas, *bare)]


def groups_and_nodes(world: World) -> list[Ref]:
    groups = (GroupView(world, each).ref for each in or_empty(world.account.groups()))
    return [*groups, *map(world.ref, or_empty(world.nodes()))]


def judged(world: World, targets: Sequence[Ref], *, follows_nodes: bool = False) -> list[Report]:
    """Of many targets that this World has just listed."""
    return with_rules(_counted(world, _answers(world, targets, follows_nodes), len(targets)))


def _idle(world: World, report: Report) -> float:
    """The capacity that it holds for nothing, in cores."""
    if report.verdict is not Verdict.HELD or not report.findings:
        return 0
    return waste_of(Extent(world.afresh(), report.target), report, world.now).weight


def _built_in(world: World, target: Target, home_namespace: str) -> Report:
    try:
        ref = resolve(world, target, home_namespace)
    except Unresolved:
        if logged := logged_target(world, target.kind, target.namespace, target.name):
            return explain_from_log(world, logged)
        raise
    try:
        report = explain(world, ref)
    except Gone as gone:
        raise problem_of(gone.unread, f"{gone}.") from None
    return with_rules([Answered(world, report)])[0]


def _answers(world: World, targets: Sequence[Ref], follows_nodes: bool) -> Iterator[Answered]:
    for ref in (each for each in targets if each.namespace):
        own = world.afresh()
        yield Answered(own, explain_workload(own, ref, follows_nodes=follows_nodes))
    for ref in (each for each in targets if each.kind == kinds.NODE_POOL.name):
        own = world.afresh()
        yield Answered(own, explain(own, ref))
    if not (wanted := {each for each in targets if each.kind in _NOUNS}):
        return
    nodes = [each for each in or_empty(world.nodes()) if world.ref(each) in wanted]
    views = [GroupView(world.afresh(), group) for group in or_empty(world.account.groups())]
    views = [view for view in views if view.ref in wanted]
    yield from (Answered(view.world, explain_group(view)) for view in views)
    # A node reuses its group's work, unless a read failed there: that may have been another node's alone.
    whole = (view for view in views if not any(each.can_hide_a_blocker for each in view.world.unread))
    group_of = {member.instance_id: view for view in whole for member in view.group.instances}
    for node in nodes:
        group = group_of.get(node.instance_id)
        own = group.world if group else world.afresh()
        yield Answered(own, explain_node(NodeView(own, node, group)), node)


def _of_undecoded(world: World, read: object) -> Iterator[Report]:
    """An object that can't be decoded is still counted, so that the scan doesn't call everything fine."""
    for each in read.undecoded if isinstance(read, PartlyRead) else ():
        ref = Ref(world.cluster, each.kind.name, each.namespace or "", each.name or "(no name)")
        headline = f"Can't tell about {ref.path}, which can't be decoded: {each.reason}."
        yield Report(ref, Verdict.UNKNOWN, headline, ends_at=None, findings=(), notes=(), unread=())


def _counted(world: World, answers: Iterator[Answered], total: int) -> Iterator[Answered]:
    for count, answer in enumerate(answers, 1):
        if count % TELL_EVERY == 0:
            world.tell(f"judged {count:,} of {total:,}")
        yield answer


def _tally(reports: list[Report]) -> str:
    counts = Counter(report.verdict for report in reports)
    named = _NOUNS | {kind.name: "workload" for kind in kinds.SCALABLE}
    nouns = Counter(named.get(report.target.kind, "autoscaler") for report in reports)
    what = wording.names([wording.plural(count, noun) for noun, count in sorted(nouns.items())])
    return f"{what}: {', '.join(f'{n} {v}' for v, n in counts.items())}."


def _nothing_found(world: World, namespace: str) -> str:
    elsewhere = {hpa.namespace for hpa in or_empty(world.source.list(kinds.HPA, ""))} if namespace else set()
    near = get_close_matches(namespace, sorted(elsewhere))
    hint = f" Did you mean -n {' or '.join(near)}?" if near else ""
    return f"No HPAs in {place(world, namespace)}.{hint}"
