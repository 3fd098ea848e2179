from collections.abc import Iterator

from playbooks.groups.findings import finding
from playbooks.model.edits import Edit, SetCapacity, SetFlag
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.views.group.view import GroupView
from playbooks.views.launch.candidates import candidate

CODE = "launch.at-max"
PODS_TRIED = 10


def at_max(pod: Pod, view: GroupView) -> Iterator[Finding]:
    """The group that the pod needs is at its maximum, or the cluster is at the autoscaler's."""
    group, autoscaler = view.group, view.autoscaler
    explicit = autoscaler.explicit_bounds(group.name) if autoscaler else None
    maximum = min(group.max_size, explicit[1]) if explicit else group.max_size
    most_nodes = int(autoscaler.flags.number("max-nodes-total", 0)) if autoscaler else 0
    if group.desired_capacity >= maximum:
        wanted = group.desired_capacity + 1
        edits: dict[str, Edit] = {"MaxSize": SetCapacity("maximum", wanted)} if group.max_size < wanted else {}
        if explicit and explicit[1] < wanted:
            edits["the autoscaler's --nodes flag"] = SetFlag("nodes", f"{explicit[0]}:{wanted}:{group.name}")
        facts = {"pod": pod.path, "maximum": maximum, "settings": list(edits), "is_total": False}
        yield finding(view, CODE, Role.HOLDS, facts, edits=edits.values())
    elif 0 < most_nodes <= len(or_empty(view.world.nodes())):
        facts = {"pod": pod.path, "maximum": most_nodes, "is_total": True}
        yield finding(view, CODE, Role.HOLDS, facts, edits=[SetFlag("max-nodes-total", str(most_nodes + 1))])


def for_waiting_pods(view: GroupView) -> Iterator[Finding]:
    """Asked about the group: it is at its maximum, and the autoscaler has turned a pod that fits it away."""
    if view.autoscaler is None or view.group.desired_capacity < view.autoscaler.bounds(view.group)[1]:
        return
    for pod in [each for each in or_empty(view.world.pods_on("")) if each.is_live][:PODS_TRIED]:
        said = (event.message for event in view.world.events(view.world.ref(pod)))
        if any("max node group size reached" in each for each in said) and candidate(view, pod).fits:
            yield from at_max(pod, view)
            return
