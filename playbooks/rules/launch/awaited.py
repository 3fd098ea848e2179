from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.launch.pod import GroupForPod, PodView
from playbooks.views.launch.view import LaunchView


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
    if backoff or pod.is_new:
        ends_at = backoff[0] if backoff else pod.noticed_by
        yield Found(Role.WAITS, {"pod": wanted.pod.path, "is_backoff": bool(backoff)}, ends_at=ends_at)
