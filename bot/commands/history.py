"""The question about the past, whichever front asks it, and its public JSON form."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, tzinfo

from bot.commands.as_json import VERSION, dump, place_keys, unread_keys
from bot.commands.resolve import resolve
from bot.commands.targets import Target
from bot.errors import BadInput, Problem, StoreDown, Unresolved, problem_of
from bot.store.audit import AuditEntry
from bot.store.records import StepState
from playbooks import wording
from playbooks.digest.extent import Extent
from playbooks.history.account import History, history_of
from playbooks.history.happenings import Happening
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.past import Span
from playbooks.model.unread import Gone
from playbooks.model.world import World

Audit = Callable[[str, datetime], Iterable[AuditEntry]]  # a cluster's entries since a time


def history(
    world: World, target: Target, span: Span, zone: tzinfo, home_namespace: str = "default", audit: Audit | None = None
) -> History:
    try:
        extent = Extent(world, resolve(world, target, home_namespace))
        ref, parts = _recorded_as(extent), {each.ref for each in extent.objects}
    except (Problem, Gone) as error:
        ref, parts = _gone(world, target, span, error), set()
    return history_of(world, ref, span, zone, list(_fixes(world, audit, {ref, *parts}, span)) if audit else ())


def history_json(found: History) -> str:
    """Keys may be added here, never renamed or removed."""
    periods = [
        {"from": each.since, "until": each.until, "verdict": each.cause.verdict, "code": each.cause.code or None}
        | {"summary": found.summary_of(each), "sizes": each.sizes, "need": each.need}
        for each in found.periods
    ]
    return dump(
        {
            "version": VERSION,
            **place_keys(found.place),
            "cluster": found.target.cluster,
            "target": str(found.target),
            "summary": found.headline,
            "source": found.past.source if found.past else None,
            "periods": periods,
            "excess_replica_hours": round(found.excess_replica_hours, 2),
            "rescales": found.rescales,
            "events": [{"at": each.at, "kind": each.kind, "summary": each.summary} for each in found.happenings],
            "unread": [*map(unread_keys, found.unread)],
        }
    )


def _recorded_as(extent: Extent) -> Ref:
    if extent.target.kind == kinds.POD.name:
        raise BadInput(f"A pod has no history of its own. Name the workload of {extent.target.path}.")
    if extent.target.kind == kinds.INSTANCE and extent.group:
        return extent.nodes[0].ref if extent.nodes else extent.group.ref
    return extent.anchor


def _gone(world: World, target: Target, span: Span, error: Problem | Gone) -> Ref:
    """What exists no more, or can't be read just now, may still have a past."""
    namespace = target.written_namespace
    found = [ref for ref in world.pasts.named(target.name, span) if not namespace or ref.namespace in ("", namespace)]
    is_scaled = target.kind in (kinds.SCALED_OBJECT.name, *(each.name for each in kinds.WORKLOAD_KINDS))
    wanted = () if target.as_path or not target.kind else (target.kind, *[kinds.HPA.name] * is_scaled)
    found = [ref for ref in found if not wanted or ref.kind in wanted]
    if len(found) > 1:
        raise Unresolved(f"{target} could mean {wording.names([*map(str, found)], 6)}. Pick one.", found)
    if not found:
        raise problem_of(error.unread, f"{error}.") if isinstance(error, Gone) else error
    return found[0]


def _fixes(world: World, audit: Audit, subjects: set[Ref], span: Span) -> Iterator[Happening]:
    told = set()
    # The record is in the same Redis, so its failure is listed as unread in any case.
    with suppress(StoreDown):
        for entry in audit(world.cluster, span.since):
            is_applied = entry.event == "write-result" and entry.state == StepState.APPLIED
            if is_applied and entry.subject in subjects and entry.at < span.until and entry.plan not in told:
                told.add(entry.plan)
                change = "; ".join(" ".join(each.split()) for each in entry.change)
                yield Happening(entry.at, "fix", f"scalewhy applied an approved fix: {change[:200]}.")
