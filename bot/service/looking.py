"""One look at a target, which draws on its history and adds to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.commands import questions
from bot.commands.targets import Target
from bot.errors import StoreDown
from bot.service import metrics
from bot.service.audience import Audience
from bot.service.runtime import Runtime
from bot.sources.bundle.recorder import Recorder
from bot.sources.connection import Cluster, Tell, silently
from bot.store.routines import RecordTable
from playbooks.digest.extent import Extent
from playbooks.digest.mutes import Intent, Mute, intent_of, mute_of
from playbooks.digest.sampling import sample_of
from playbooks.model.history import Sample
from playbooks.model.kinds import Ref
from playbooks.model.report import Report, Role
from playbooks.model.world import World

CLOSEST_SAMPLES = timedelta(seconds=20)  # so that a burst of questions doesn't push the history out


@dataclass(frozen=True)
class Look:
    report: Report
    extent: Extent
    sample: Sample
    mutes: Sequence[Mute] = ()

    @property
    def intent(self) -> Intent | None:
        holding = (each for each in self.report.findings[:1] if each.role is Role.HOLDS)
        return next((intent_of(self.extent, each) for each in holding), None)


def look_at(
    runtime: Runtime,
    cluster: Cluster,
    target: Target,
    audience: Audience,
    recorder: Recorder | None = None,
    tell: Tell = silently,
) -> Look:
    """Without Redis, the answer only lacks its past."""
    history = runtime.store.history
    world = cluster.world_for_question(runtime.clock(), tell)
    # The recorder is behind the channel's limits, so it never sees what they refuse.
    world = audience.view_of(recorder.watching(world) if recorder else world)

    def samples(ref: Ref) -> Sequence[Sample]:
        with suppress(StoreDown):
            return history.samples(ref)
        return ()

    world.history = recorder.remembering(samples) if recorder else samples
    report = questions.why(world, target, cluster.home_namespace)
    audience.check(report.target.namespace)
    for gap in (each.gap for each in report.unread if each.is_failure):
        metrics.FAILED_READS.labels(world.cluster, gap.name.lower()).inc()
    extent = Extent(world, report.target)
    try:
        previous = history.latest([extent.anchor])[0]
        sample = sample_of(extent, report, previous)
        if previous is None or is_worth_keeping(sample, previous):
            history.add({extent.anchor: sample})
        mutes = list(runtime.store.routines.mutes.all(world.cluster).values())
    except StoreDown:
        return Look(report, extent, sample_of(extent, report, None))
    covering = (mute_of(extent, finding, mutes) for finding in report.findings)
    return Look(report, extent, sample, list(dict.fromkeys(filter(None, covering))))


def world_for_scan(runtime: Runtime, cluster: str, namespace: str, tell: Tell = silently) -> World:
    """With each target's latest sample, from which a lapsed promise shows."""

    def latest(ref: Ref) -> list[Sample]:
        with suppress(StoreDown):
            return list(filter(None, runtime.store.history.latest([ref])))
        return []

    world = runtime.clusters[cluster].world_for_scan(namespace, runtime.clock(), tell)
    world.history = latest
    return world


def is_worth_keeping(sample: Sample, previous: Sample) -> bool:
    has_changed = (sample.verdict, sample.size, sample.wanted) != (previous.verdict, previous.size, previous.wanted)
    return sample.at - previous.at >= (timedelta() if has_changed else CLOSEST_SAMPLES)


def in_force(table: RecordTable[Mute], cluster: str, now: datetime) -> dict[str, Mute]:
    """It also clears out those that have ended."""
    found = table.all(cluster)
    for name in [name for name, each in found.items() if each.until <= now]:
        table.replace(cluster, name, found.pop(name), None)
    return found
