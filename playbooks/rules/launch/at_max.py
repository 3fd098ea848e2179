import re
from collections.abc import Iterator

from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.model import Pod, or_empty
from playbooks.model.fix import Edit
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.autoscaler.options import CLUSTER_LIMITS
from playbooks.views.group.template import next_capacity
from playbooks.views.group.view import GroupView
from playbooks.views.launch.candidates import candidate
from playbooks.views.launch.pod import AT_MAXIMUM, GroupForPod, PodView
from playbooks.views.launch.view import LaunchView

PODS_TRIED = 10


@rule("launch.at-max", applies_to=scopes.GROUP_FOR_POD, rank=Rank.NO_ROOM_TO_GROW + 3, unless=any_finding(Role.WAITS))
def at_max(wanted: GroupForPod) -> Iterator[Found]:
    """The group that a pending pod needs is at its `MaxSize` or its `--nodes` bound, or the cluster is at
    `--max-nodes-total`, `--cores-total` or `--memory-total`.
    """
    view, pod = wanted
    group, autoscaler = view.group, view.autoscaler
    explicit = autoscaler.explicit_bounds(group.name) if autoscaler else None
    maximum = min(group.max_size, explicit[1]) if explicit else group.max_size
    most_nodes = int(autoscaler.flags.number("max-nodes-total", 0)) if autoscaler else 0
    if group.desired_capacity >= maximum:
        raised = group.desired_capacity + 1
        edits: dict[str, Edit] = {"MaxSize": SetCapacity("maximum", raised)} if group.max_size < raised else {}
        if explicit and explicit[1] < raised:
            edits["the autoscaler's --nodes flag"] = SetFlag("nodes", f"{explicit[0]}:{raised}:{group.name}")
        facts = {"pod": pod.path, "maximum": maximum, "settings": list(edits), "is_total": False}
        yield Found(Role.HOLDS, facts, edits=edits.values())
    elif 0 < most_nodes <= len(or_empty(view.world.nodes())):
        facts = {"pod": pod.path, "maximum": most_nodes, "is_total": True}
        yield Found(Role.HOLDS, facts, edits=[SetFlag("max-nodes-total", str(most_nodes + 1))])
    else:
        yield from _at_a_resource_limit(view, pod)


def _at_a_resource_limit(view: GroupView, pod: Pod) -> Iterator[Found]:
    for flag, (resource, unit) in CLUSTER_LIMITS.items():
        most = view.autoscaler.flags.text(flag).partition(":")[2] if view.autoscaler else ""
        if most.isdecimal():
            total = sum(node.capacity_of(resource) for node in or_empty(view.world.nodes())) / unit
            added = next_capacity(view, resource) / unit
            if total + added > int(most) or total >= int(most):
                facts = {"pod": pod.path, "flag": flag, "maximum": int(most), "total": total, "added": added}
                yield Found(Role.HOLDS, facts)


@at_max.also(scopes.GROUP_FOR_POD, unless=lambda found: not any_finding(Role.WAITS)(found) or bool(at_max.among(found)))
def beside_a_launch(wanted: GroupForPod) -> Iterator[Found]:
    """The autoscaler counts on the nodes that are coming, so if it turns this pod away, they won't hold it."""
    if AT_MAXIMUM in PodView(wanted.view.world, wanted.pod).autoscalers_refusal and LaunchView(wanted.view).unjoined:
        yield from at_max(wanted)


@at_max.also(scopes.GROUP_GROWTH, unless=any_finding(Role.HOLDS, Role.WAITS))
def for_waiting_pods(view: GroupView) -> Iterator[Found]:
    """Asked about the group: it is at its maximum, and the autoscaler has turned a pod that fits it away."""
    if view.autoscaler is None or view.group.desired_capacity < view.autoscaler.bounds(view.group)[1]:
        return
    for pod in [each for each in or_empty(view.world.pods_on("")) if each.is_live][:PODS_TRIED]:
        said = (event.message for event in view.world.events(view.world.ref(pod)))
        if any(AT_MAXIMUM in each for each in said) and candidate(view, pod).fits:
            yield from at_max(GroupForPod(view, pod))
            return


@at_max.also(scopes.POD_WITHOUT_GROUPS)
def as_reported(view: PodView) -> Iterator[Found]:
    """The autoscaler tries no fit on a full group. Beside other reasons, that group may have nothing to do with it."""
    if re.fullmatch(rf".*: \d+ {AT_MAXIMUM}", view.autoscalers_refusal):
        yield Found(Role.HOLDS, {"pod": view.pod.path, "said": view.autoscalers_refusal})
