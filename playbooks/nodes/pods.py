"""node.pod-not-evictable, node.pod-local-storage, node.pod-no-controller and node.system-pod"""

from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, Blocker, blockers
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.model.edits import AllowEviction
from playbooks.model.fix import FixRequest
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.node_findings import finding
from playbooks.views.node.view import NodeView

_CODES = {
    "not-evictable": "node.pod-not-evictable",
    "on-completion": "node.pod-not-evictable",
    "local-storage": "node.pod-local-storage",
    "no-controller": "node.pod-no-controller",
    "system-pod": "node.system-pod",
}


def unevictable_pods(view: NodeView) -> Iterator[Finding]:
    """Each pod that the autoscaler won't evict, with each reason."""
    for pod in sorted(view.counted, key=lambda each: each.path):
        if not pod.is_work:
            continue
        found = blockers(pod, view.budgets_of(pod), view.options.rules, view.world.now)
        if found and isinstance(budgets := view.world.budgets(pod.namespace), Unread) and budgets.is_failure:
            found = [each for each in found if each.reason != "system-pod"]  # it may have a budget
        yield from (_finding(view, pod, each, found) for each in found if each.reason in _CODES)


def _finding(view: NodeView, pod: Pod, blocker: Blocker, every: list[Blocker]) -> Finding:
    owner, ref = pod.metadata.controller, view.world.ref(pod)
    facts = {
        "pod": pod.path,
        "owner": f"{owner.kind} {owner.name}" if owner else None,
        "volumes": blocker.volumes,
        "annotation": f'{SAFE_TO_EVICT}: "{pod.metadata.annotations.get(SAFE_TO_EVICT, "")}"',
    }
    # One annotation lifts them all; naming the volumes is the narrower one where they are all there is.
    is_narrow = [each.reason for each in every] == ["local-storage"] and view.options.rules.is_from(1, 27)
    stays_anyway = view.is_needed or isinstance(view.destinations, Stranded)
    is_useful = not stays_anyway and blocker.reason != "on-completion" and all(each.reason != "pdb" for each in every)
    edits = [FixRequest(ref, AllowEviction(blocker.volumes if is_narrow else ()))] if is_useful else []
    until = pod.metadata.deletion_timestamp or blocker.until
    ends = until is not None or blocker.reason == "on-completion"
    commands = [wording.kubectl("delete", ref)] if owner is None and not ends else []
    role = Role.WAITS if ends else Role.HOLDS
    return finding(
        view, _CODES[blocker.reason], role, facts, subject=ref, edits=edits, commands=commands, ends_at=until
    )
