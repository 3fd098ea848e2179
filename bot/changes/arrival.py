"""Whether a pull request's change has reached the cluster, and has had its effect there."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.errors import Problem
from bot.sources.cluster.writer import took_effect
from bot.sources.connection import Cluster
from bot.store.routines import Merge, Proof
from playbooks.fixes.progress import Progress, progress
from playbooks.model.steps import Patch

AWAITED_FOR = timedelta(days=14)


@dataclass(frozen=True)
class News:
    is_good: bool
    text: str
    then: Proof | None = None  # what is still to be told


def news_of(cluster: Cluster, proof: Proof, merge: Merge, now: datetime) -> News | None:
    if merge.has_arrived:
        return _of_effect(cluster, merge, is_due=now >= proof.until)
    try:
        has_arrived, doubt = all(took_effect(cluster.api, _as_awaited(each)) for each in merge.awaited), ""
    except Problem as problem:
        has_arrived, doubt = False, f" The last look failed: {problem}"
    if not has_arrived:
        told = f"After {AWAITED_FOR.days} days, the pull request's change hasn't been seen in the cluster.{doubt}"
        return News(False, told) if now >= proof.until else None
    until = now + timedelta(seconds=merge.effect.within_seconds)
    then = replace(proof, until=until, merge=replace(merge, has_arrived=True)) if merge.effect.once_merged else None
    return News(
        True, f"The pull request's change has reached the cluster. {'Watching for its effect.' * bool(then)}", then
    )


def _as_awaited(patch: Patch) -> Patch:
    """A deployer may replace the object, and other fields may have changed since."""
    return replace(patch, uid="", changes=tuple(each for each in patch.changes if each.before != each.after))


def _of_effect(cluster: Cluster, merge: Merge, *, is_due: bool) -> News | None:
    assert merge.effect.once_merged is not None
    try:
        seen = progress(cluster.world(), merge.target, merge.effect.once_merged, {})
    except Problem as problem:
        seen = Progress(False, str(problem).removesuffix("."))
    if seen.is_done:
        return News(True, f"Merged, and verified: {seen.observed}.")
    return News(False, f"Merged, but {seen.observed}. {merge.effect.text}") if is_due else None
