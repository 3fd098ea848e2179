import re
from collections.abc import Iterator
from datetime import timedelta

from playbooks import wording
from playbooks.model import World, or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.autoscaler.denied import denied
from playbooks.views.autoscaler.logs import Repeated, last_loop_at, loop_error, repeated_error
from playbooks.views.autoscaler.view import STATUS_LIFE_SECONDS
from playbooks.views.karpenter.install import karpenter_log
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView

FAILING = "autoscaler/halted_by_errors.jinja"
_ABOUT_ONE = re.compile(r"\b(Pod|Node|NodeClaim|NodePool)=")
SAID_WITHIN = timedelta(minutes=6)
STARTING_SECONDS = 900  # until then a node is only not started yet


@rule(
    "autoscaler.halted",
    applies_to=scopes.UNDER_CLUSTER_AUTOSCALER | scopes.PENDING_POD,
    rank=Rank.CONTROLLER_STOPPED + 3,
)
def halted(view: NodeView | PodView) -> Iterator[Found]:
    """The autoscaler runs and does nothing. Either too many nodes are unready, or its loop has failed three times
    with the same error and not got through since, or it hasn't written its status for 10 minutes.
    """
    if (autoscaler := view.autoscaler) is None:
        return
    starting = autoscaler.flags.seconds("max-node-startup-time", STARTING_SECONDS)
    unready, total = view.world.derived("unready nodes", lambda: _unready(view.world, starting))
    most, percent = (
        autoscaler.flags.number("ok-total-unready-count", 3),
        autoscaler.flags.number("max-total-unready-percentage", 45),
    )
    health = autoscaler.status.cluster_wide.health if autoscaler.status else None
    counts = health.node_counts.registered if health and health.node_counts else None
    # Saved files may hold only some nodes, and the autoscaler counts some as unready that Kubernetes doesn't.
    is_counted = (
        len(unready) > most and len(unready) > total * percent / 100 and (counts is None or counts.total <= total)
    )
    said = (each.last_seen or view.world.now for each in autoscaler.events if each.reason == "ClusterUnhealthy")
    is_said = health is None and any(view.world.now - time <= SAID_WITHIN for time in said)
    if is_counted or is_said or (health and health.status == "Unhealthy"):
        count, total = (len(unready), total) if is_counted or counts is None else (counts.unready.total, counts.total)
        facts = {"unready": unready, "count": count, "total": total, "most": int(most), "percent": percent}
        yield Found(Role.HOLDS, facts, subject=autoscaler.ref)


@halted.also(scopes.UNDER_CLUSTER_AUTOSCALER | scopes.PENDING_POD, template=FAILING)
def loop_fails(view: NodeView | PodView) -> Iterator[Found]:
    """Its pod stays Ready while every loop returns early."""
    if (autoscaler := view.autoscaler) is None or denied(view) or halted(view):
        return
    now, log = view.world.now, autoscaler.log
    look = [wording.kubectl("logs", autoscaler.ref, "--since=10m")]
    error, loop_at = view.world.derived(("loop", len(log)), lambda: (loop_error(log, now), last_loop_at(log)))
    written = autoscaler.status.time if autoscaler.status else None
    if error:
        yield Found(Role.HOLDS, _facts("Cluster Autoscaler", error), subject=autoscaler.ref, commands=look)
    elif written and autoscaler.flags.switch("write-status-configmap", True):
        alive_at = max(filter(None, [written, loop_at, *(pod.running_since for pod in autoscaler.pods)]))
        if (now - alive_at).total_seconds() > STATUS_LIFE_SECONDS:
            facts = {"who": "Cluster Autoscaler", "said": None, "since": written}
            yield Found(Role.HOLDS, facts, subject=autoscaler.ref, commands=look)


@halted.also(scopes.KARPENTER_ITSELF | scopes.KARPENTER_FOR_POD, template=FAILING)
def karpenter_fails(view: NodeView | PodView) -> Iterator[Found]:
    """An error about one pod or node stops nothing else, but a cluster that is out of sync stops everything."""
    if view.is_auto_modes or (isinstance(view, NodeView) and view.is_leaving):
        return
    controller = "provisioner" if isinstance(view, PodView) else "disruption"
    general = (each for each in karpenter_log(view.world) if each.is_error and not _ABOUT_ONE.search(each.message))
    own = (each for each in general if each.origin == controller or "cluster sync" in each.message)
    if error := repeated_error(own, view.world.now):
        yield Found(Role.HOLDS, _facts("Karpenter", error))


def _facts(who: str, error: Repeated) -> dict[str, object]:
    return {"who": who, "said": error.latest.message, "times": error.times, "since": error.since}


def _unready(world: World, starting: int) -> tuple[list[str], int]:
    nodes = or_empty(world.nodes())
    ages = ((node, world.now - (node.metadata.creation_timestamp or world.now)) for node in nodes if not node.is_ready)
    return sorted(node.name for node, age in ages if age.total_seconds() > starting), len(nodes)
