from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.launch.pod import GroupForPod, PodView
from playbooks.views.launch.view import LONGEST_BACKOFF, LaunchView


@rule(
    "launch.awaited",
    applies_to=scopes.GROUP_ABOUT_TO_GROW,
    rank=Rank.UNDER_WAY + 10,
    unless=any_finding(Role.HOLDS, Role.WAITS),
)
def awaited(wanted: GroupForPod) -> Iterator[Found]:
    """A pending pod fits a group that may grow, and Cluster Autoscaler has yet to act: the pod is new, or the group is
    in a backoff after a failed scale-up.
    """
    pod, backoff = PodView(wanted.view.world, wanted.pod), LaunchView(wanted.view).backoff
    verdict, now = pod.autoscalers_verdict, pod.world.now
    said_at = verdict.last_seen or now if verdict and "backoff" in verdict.message else None
    retry = backoff[0] if backoff else said_at and said_at + LONGEST_BACKOFF
    if retry and retry > now:
        yield Found(Role.WAITS, {"pod": wanted.pod.path, "is_backoff": True}, ends_at=retry)
    elif pod.is_new:
        yield Found(Role.WAITS, {"pod": wanted.pod.path, "is_backoff": False}, ends_at=pod.noticed_by)
