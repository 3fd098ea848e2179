import re
from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.kinds.workload_scale import REPLICAS
from playbooks.model import Hpa, Workload
from playbooks.model.cluster import Event
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.manifest import Manifest
from playbooks.views.workload.deployers import declares, deployer_of
from playbooks.views.workload.view import WorkloadView

_AUTOSCALERS = ("kube-controller-manager", "keda")
# Any other manager may be a person or a script, whose one write is no sign of a next.
_RECONCILER = re.compile("controller|operator|^manager$|argocd|flux|fleet")
_SCALED = re.compile(r"Scaled (?:up|down) replica set (\S+) (?:from (\d+) to (\d+)|to (\d+) from (\d+))")


@rule("workload.replicas-overwritten", applies_to=scopes.WORKLOAD, rank=Rank.CONTROLLER_STOPPED + 5)
def replicas_overwritten(view: WorkloadView) -> Iterator[Found]:
    """Something else writes the count back after the HPA has changed it. The evidence is managed fields or events;
    ownership marks alone prove nothing.
    """
    hpa, workload, next_pass = view.hpa, view.workload, view.next_pass
    if hpa is None or next_pass is None or hpa.status.last_scale_time is None or next_pass.is_switched_off:
        return
    deployer = deployer_of(workload) if workload else None
    writer = _writer_since_rescale(hpa, workload) if workload else ""
    rescales = [event for event in view.world.events(view.world.ref(hpa)) if _new_size(event) is not None]
    undone, times = _undone_rescale(view, rescales)

    is_contrary = next_pass.replicas is not None and next_pass.replicas != next_pass.current
    is_reconciler = bool(writer) and bool(_RECONCILER.search(writer) or (deployer and deployer.is_operator))
    is_declared = bool(workload and deployer and deployer.reconciles and declares(deployer, workload, REPLICAS))
    if not (times >= 2 or (is_reconciler and is_contrary) or (undone == next_pass.current and is_declared)):
        return
    if deployer and writer and not deployer.is_operator and writer not in deployer.managers:
        deployer = None  # its marks are there, but someone else writes
    facts = {
        "keeper": deployer.name if deployer else None,
        "where": deployer.where if deployer else None,
        "when": deployer.when if deployer else None,
        "is_operator": bool(deployer and deployer.is_operator),
        "manager": writer,
        "written": undone or next_pass.current,
        "times": times,
        "asks_for": next_pass.replicas,
        "workload": str(view.workload_ref),
    }
    look = wording.kubectl("get", view.workload_ref, "-o", "yaml", "--show-managed-fields")
    yield Found(Role.HOLDS, facts, commands=[] if writer else [look])


def _writer_since_rescale(hpa: Hpa, workload: Workload) -> str:
    """A field belongs to whoever last changed it, so an HPA that has rescaled and lost it was overwritten."""
    owners = [entry for entry in workload.metadata.managed_fields if entry.owns(REPLICAS)]
    if any(entry.manager.startswith(_AUTOSCALERS) for entry in owners):
        return ""
    last_rescale = hpa.status.last_scale_time
    since = (entry.manager for entry in owners if not (entry.time and last_rescale) or entry.time >= last_rescale)
    return next(since, "")


def _undone_rescale(view: WorkloadView, rescales: list[Event]) -> tuple[int | None, int]:
    """The count that came back after the HPA's latest fall without its asking, and how often."""
    falls = [event for event in rescales if "below" in event.message or "above Spec.MaxReplicas" in event.message]
    if not falls or falls[-1] is not rescales[-1] or view.hpa is None:
        return None, 0
    latest, count = falls[-1], view.replicas or 0
    asked = {_new_size(event) for event in rescales}
    moves = list(_replica_set_moves(view))
    is_woken = view.scaled_object is not None and view.scaled_object.idle_count is not None
    for name, start, end, times in reversed(moves):
        # A rollout also raises a ReplicaSet, but the HPA never took that one down from there.
        was_there = any((other, before) == (name, end) and after < end for other, before, after, _ in moves)
        if start < end and start in asked and end not in asked and end >= count and was_there and not is_woken:
            return end, min(times, max(fall.count for fall in falls))
    last_rescale = view.hpa.status.last_scale_time
    is_latest = not (latest.last_seen and last_rescale) or latest.last_seen >= last_rescale
    if is_latest and count > (_new_size(latest) or 0) and count not in asked:
        # With rises of the HPA's own in between, the repeats of a fall say nothing.
        return count, latest.count if len(falls) == len(rescales) else 1
    return None, 0


def _replica_set_moves(view: WorkloadView) -> Iterator[tuple[str, int, int, int]]:
    """(ReplicaSet, from, to, how often), in both of the Deployment controller's spellings."""
    for event in view.world.events(view.workload_ref):
        if move := _SCALED.fullmatch(event.message):
            yield move[1], int(move[2] or move[5]), int(move[3] or move[4]), event.count


def _new_size(event: Event) -> int | None:
    match = re.match(r"New size: (\d{1,9})", event.message) if event.reason == "SuccessfulRescale" else None
    return int(match[1]) if match else None


@replicas_overwritten.also(scopes.MANIFEST, template="workload/replicas_written.jinja")
def as_written(manifest: Manifest) -> Iterator[Found]:
    if (
        manifest.is_workload
        and (count := manifest.at("spec", "replicas")) is not None
        and (scalers := manifest.scalers)
    ):
        yield Found(Role.HOLDS, {"replicas": count, "scaler": str(scalers[0].ref), "at": ("spec", "replicas")})
