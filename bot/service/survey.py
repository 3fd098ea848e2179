"""A scan for a digest: narrowed to what was asked for and may be shown, and added to the history."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from bot.commands import questions
from bot.commands.savings import savings
from bot.errors import Problem, Unreachable
from bot.service.audience import Audience
from bot.service.looking import in_force, is_worth_keeping, world_for_scan
from bot.service.runtime import Runtime
from bot.sources.cluster.scoped import OUTSIDE
from bot.sources.connection import Tell, silently
from playbooks.digest.compiling import Digest, Seen, compile_digest
from playbooks.digest.extent import Extent
from playbooks.digest.mutes import Mute, intent_of, mute_of
from playbooks.digest.sampling import sample_of
from playbooks.history.earlier import Earlier, held_earlier
from playbooks.model import kinds
from playbooks.model.history import LONGEST_ABSENCE
from playbooks.model.kinds import Ref
from playbooks.model.past import Span
from playbooks.model.report import Report, Verdict
from playbooks.model.selector import Selector
from playbooks.model.unread import Gap, Unread, or_empty
from playbooks.model.world import World
from playbooks.savings.plan import Savings, ranked_by
from playbooks.views.workload.unscaled import without_autoscaler


@dataclass(frozen=True)
class Scope:
    cluster: str
    namespace: str = ""
    labels: str = ""

    def __str__(self) -> str:
        namespace = f"namespace {self.namespace} of " if self.namespace else ""
        return f"{namespace}cluster {self.cluster}{f', labelled {self.labels}' if self.labels else ''}"


@dataclass(frozen=True)
class Survey:
    digest: Digest
    gaps: Sequence[Unread]
    looked_at: int
    earlier: Sequence[Earlier] = ()
    savings: Savings | None = None

    @property
    def is_silent(self) -> bool:
        return not (self.digest.rows or self.digest.resolved or self.digest.unknown or self.gaps or self.earlier)


def survey(
    runtime: Runtime,
    scope: Scope,
    audience: Audience,
    before: Sequence[Ref] = (),
    *,
    tell: Tell = silently,
    tells_near_misses: bool = False,
    since: datetime | None = None,
    zone: tzinfo = UTC,
) -> Survey:
    if scope.namespace:
        audience.check(scope.namespace)
    store, world = runtime.store, world_for_scan(runtime, scope.cluster, scope.namespace, tell)
    visible = audience.view_of(world)
    reports, gaps = _scanned(world, visible, scope, audience)
    extents = [(Extent(visible, report.target), report) for report in reports]
    if scope.labels:
        selector = Selector.parse(scope.labels)
        extents = [(extent, report) for extent, report in extents if selector.matches(extent.labels)]
    seen, samples = [], {}
    for (extent, report), previous in zip(extents, store.history.latest([r.target for _, r in extents]), strict=True):
        # What was healthy and still is gets no history: in a large cluster, that is nearly everything.
        if report.verdict is Verdict.FINE and (previous is None or previous.verdict is Verdict.FINE):
            seen.append(Seen(extent, report, None))
            continue
        sample = sample_of(extent, report, previous)
        seen.append(Seen(extent, report, sample.held_since))
        if previous is None or is_worth_keeping(sample, previous):
            samples[report.target] = sample
    store.history.add(samples)
    mutes = list(in_force(store.routines.mutes, scope.cluster, world.now).values())
    filtered_out = {report.target for report in reports} - {each.report.target for each in seen}
    before = [ref for ref in before if audience.allows(ref.namespace) and ref not in filtered_out]
    digest = compile_digest(seen, mutes, before, is_complete=not gaps, tells_near_misses=tells_near_misses)
    earlier = _earlier(visible, scope, seen, mutes, since, zone) if since else []
    plan = _plan(world, scope, reports) if digest.rows and not audience.namespaces and not scope.namespace else None
    return Survey(ranked_by(plan, digest) if plan else digest, gaps, len(seen), earlier, plan)


def _plan(world: World, scope: Scope, reports: Sequence[Report]) -> Savings | None:
    with suppress(Problem):  # the scan lists the same reads as failed
        return savings(world.afresh(), "", scope.labels, reports)
    return None


def _earlier(
    world: World, scope: Scope, seen: Sequence[Seen], mutes: Sequence[Mute], since: datetime, zone: tzinfo
) -> list[Earlier]:
    """Nodes come and go, so their groups and NodePools speak for them."""
    free = [each.report.target for each in seen if each.report.verdict is not Verdict.HELD]
    pools = () if scope.namespace or scope.labels else or_empty(world.afresh().node_pools())
    held_now = {part.ref for each in seen if each.report.verdict is Verdict.HELD for part in each.extent.objects}
    targets = [ref for ref in (*free, *map(world.ref, pools)) if ref.kind != kinds.NODE.name and ref not in held_now]
    found = held_earlier(world, targets, Span(max(since, world.now - LONGEST_ABSENCE), world.now), zone)
    extents = ((Extent(world, each.target), each) for each in found)
    return [
        each
        for extent, each in extents
        if not (mute_of(extent, each.finding, mutes) or intent_of(extent, each.finding))
    ]


def _scanned(world: World, visible: World, scope: Scope, audience: Audience) -> tuple[list[Report], list[Unread]]:
    namespaces, gaps = [scope.namespace], []
    if audience.namespaces and not scope.namespace:
        scalers = [*questions.autoscalers(world, ""), *without_autoscaler(world, "")]
        namespaces, gaps = sorted({e.namespace for e in scalers if audience.allows(e.namespace)}), world.unread
    try:
        results = [questions.scan(visible.afresh(), namespace, follows_nodes=True) for namespace in namespaces]
    except Unreachable as error:
        return [], [Unread(f"cluster {scope.cluster}", str(error).removesuffix("."), Gap.UNREACHABLE, "everything")]
    gaps += (gap for result in results for gap in result.gaps)
    failed = {gap.source: gap for gap in gaps if gap.is_failure and gap.source != OUTSIDE.source}
    return [report for result in results for report in result.reports], list(failed.values())
