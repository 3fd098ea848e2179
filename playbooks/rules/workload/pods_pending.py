from collections import Counter
from collections.abc import Iterator

from playbooks.model.report import end_of_wait
from playbooks.rules import Found, Rank, Role, Wants, demotes, rule, scopes
from playbooks.views.launch.pod import PodView
from playbooks.views.workload.unstarted import UnstartedPods


@rule(
    "workload.pods-pending",
    applies_to=scopes.UNSTARTED_PODS,
    rank=Rank.SIZE - 1,
    supersedes=[demotes("workload.no-autoscaler")],
)
def pods_pending(unstarted: UnstartedPods) -> Iterator[Found]:
    """Some of the workload's pods find no node or can't start, and no coming scale-in removes them. The cause comes
    before this finding. It is a wait while they are new, or while their node is on its way.
    """
    view, pods, causes = unstarted
    roles = {each.role for each in causes}
    oldest = PodView(view.world, pods[0])
    facts = {
        "pods": [pod.name for pod in pods],
        "troubles": [f"{count} {trouble}" for trouble, count in Counter(pod.trouble for pod in pods).most_common()],
        "said": "" if pods[0].spec.node_name else oldest.schedulers_verdict,
        "is_explained": bool(roles & {Role.HOLDS, Role.WAITS}),
    }
    if Role.HOLDS in roles or not (Role.WAITS in roles or oldest.is_new):
        yield Found(Role.HOLDS, facts, wants=Wants.MORE)
    else:
        yield Found(Role.WAITS, facts, ends_at=end_of_wait(causes), wants=Wants.MORE)
