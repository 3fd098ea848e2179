"""From a bundle's files to the World that its answer saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from bot.errors import BadInput
from bot.sources.bundle import queries
from bot.sources.bundle.contents import from_file, is_known
from bot.sources.bundle.finding import MANIFEST
from bot.sources.bundle.manifest import Entry, Files, Manifest, Query, SavedPast, SavedPrices, read_manifest
from bot.sources.bundle.replay import ReplaySource
from bot.sources.bundle.replay_account import ReplayAccount
from bot.sources.cluster.scoped import ScopedSource
from bot.sources.decode import MALFORMED
from playbooks.model.hpa import HpaDefaults
from playbooks.model.kinds import Ref
from playbooks.model.past import Recalled, Span
from playbooks.model.prices import Prices, Tariff
from playbooks.model.unread import Gap, Unread, or_empty
from playbooks.model.world import World


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    reads: dict[Query, Any]

    def world(self, now: datetime | None = None) -> World:
        manifest, is_partial = self.manifest, self.manifest.is_partial
        source, account = (
            ReplaySource(self.reads, is_partial=is_partial),
            ReplayAccount(self.reads, is_partial=is_partial),
        )
        defaults = HpaDefaults(manifest.hpa_defaults.tolerance, manifest.hpa_defaults.downscale_window)
        if manifest.confined_to:
            world = World(manifest.cluster, now or manifest.time, ScopedSource(source, self._allows), defaults)
        else:
            world = World(manifest.cluster, now or manifest.time, source, defaults, account)
        past = {(each.kind, each.namespace, each.name): each.samples for each in manifest.history}
        world.history = lambda ref: past.get((ref.kind, ref.namespace, ref.name), ())
        world.quotes_boot_logs = manifest.quotes_boot_logs
        world.place, world.pasts, world.backtests = manifest.place, _SavedPasts(manifest.pasts), True
        world.prices = _prices(manifest.prices) if manifest.prices else None
        return world

    def _allows(self, namespace: str) -> bool:
        return bool(namespace) and any(fnmatchcase(namespace, each) for each in self.manifest.confined_to)


@dataclass(frozen=True)
class _SavedPasts:
    saved: Sequence[SavedPast]

    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        found = next((each for each in self.saved if each.target == target), SavedPast(target, None, []))
        gaps = [Unread(each.source, each.reason, Gap[each.gap.upper()]) for each in found.gaps]
        return Recalled(found.past and found.past.within(span), gaps)

    def named(self, name: str, span: Span) -> Sequence[Ref]:
        return [each.target for each in self.saved if each.target.name == name]


def _prices(saved: SavedPrices) -> Prices:
    gap = Unread(saved.gap.source, saved.gap.reason, Gap[saved.gap.gap.upper()]) if saved.gap else None
    tariff = Tariff(dict(saved.hourly), saved.source, saved.currency, gap)
    return lambda _: tariff


def open_bundle(files: Files, where: str) -> Bundle:
    manifest = read_manifest(files[MANIFEST], where)
    reads = {}
    for entry in (each for each in manifest.reads if is_known(each.query)):
        try:
            reads[entry.query] = _result(entry, files, manifest.time)
        except (*MALFORMED, msgspec.DecodeError, RecursionError) as error:
            reason = error if isinstance(error, ValueError) else "not in the shape that the API gives it"
            raise BadInput(f"{where}: {entry.any_file or MANIFEST} is damaged: {reason}") from None
    return Bundle(manifest, reads)


def _result(entry: Entry, files: Files, now: datetime) -> Any:
    if failure := entry.unread:
        gap = Gap.UNDECODABLE if failure.is_undecodable else Gap[failure.gap.upper()]
        rest = from_file(entry.query, files[failure.rest], now) if failure.rest else ()
        return Unread(failure.source, failure.reason, gap, failure.lacks, or_empty(rest), failure.concerns)
    if entry.file:
        return from_file(entry.query, files[entry.file], now)
    return None if entry.query.call == queries.WORKLOAD else []
