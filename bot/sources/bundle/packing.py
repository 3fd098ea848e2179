"""From what a recorder noted to a bundle's files."""

import re
from collections.abc import Sequence
from typing import Any, cast

from bot.sources.bundle import queries
from bot.sources.bundle.contents import as_json, kind_of, to_file
from bot.sources.bundle.finding import MANIFEST, READS_FOLDER
from bot.sources.bundle.manifest import (
    Controller,
    Entry,
    Failure,
    Files,
    History,
    Manifest,
    Query,
    Question,
    SavedPast,
    SavedPrices,
)
from bot.sources.bundle.recorder import Recorder
from bot.sources.cluster.scoped import without_headlines
from playbooks.model.kinds import Ref
from playbooks.model.past import Recalled
from playbooks.model.prices import Tariff
from playbooks.model.secrets import redact
from playbooks.model.unread import Gap, Unread
from playbooks.model.world import World


def pack(recorder: Recorder, world: World, question: Question, confined_to: Sequence[str]) -> Files:
    files, entries = Files(), []

    def saved(query: Query, found: Any) -> str:
        name = _file_name(len(files) + 1, query)
        files[name] = to_file(query, found, quotes_boot_logs=world.quotes_boot_logs)
        return name

    for query, found in recorder.reads.items():
        if isinstance(found, Unread):
            rest = saved(query, found.readable) if found.readable else ""
            entries.append(Entry(query, "unread", unread=_failure(found, rest)))
        elif not found:
            entries.append(Entry(query, "absent" if found is None else "empty"))
        else:
            entries.append(Entry(query, "found", saved(query, found)))
    manifest = Manifest(
        time=world.now,
        cluster=world.cluster,
        question=question,
        hpa_defaults=Controller(world.hpa_defaults.tolerance, world.hpa_defaults.downscale_window),
        is_partial=world.is_partial,
        quotes_boot_logs=world.quotes_boot_logs,
        confined_to=list(confined_to),
        history=[History(r.kind, r.namespace, r.name, list(past)) for r, past in recorder.samples.items() if past],
        pasts=[_saved_past(ref, each, confined_to) for ref, each in recorder.pasts.items() if each.past or each.gaps],
        prices=_saved_prices(recorder.tariff) if recorder.tariff else None,
        reads=entries,
        place=world.place,
    )
    return {MANIFEST: as_json(manifest), **files}


def _saved_past(target: Ref, recalled: Recalled, confined_to: Sequence[str]) -> SavedPast:
    past = without_headlines(recalled.past) if confined_to else recalled.past
    return SavedPast(target, past, [_failure(each, "") for each in recalled.gaps])


def _saved_prices(tariff: Tariff) -> SavedPrices:
    gap = _failure(tariff.gap, "") if tariff.gap else None
    return SavedPrices(sorted(tariff.hourly.items()), tariff.source, tariff.currency, gap)


def _failure(unread: Unread, rest: str) -> Failure:
    is_undecodable = unread.gap is Gap.UNDECODABLE
    gap = Gap.UNREACHABLE if is_undecodable else unread.gap  # the format's own words for a gap are fixed
    return Failure(
        unread.source,
        redact(unread.reason),
        cast(Any, gap.name.lower()),
        unread.lacks,
        is_undecodable,
        rest,
        unread.concerns,
    )


def _file_name(number: int, query: Query) -> str:
    kind = kind_of(query)
    words = f"{kind.short if kind else query.call.rpartition(':')[2]} {query.name}"
    told = re.sub(r"[^A-Za-z0-9]+", "-", words)[:60].strip("-")
    return f"{READS_FOLDER}/{number:03}-{told}.{'log' if query.call == queries.LOG else 'json'}"
