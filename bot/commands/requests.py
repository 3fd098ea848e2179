"""A change that someone asks for directly, as the request that a fix's button would make."""

from dataclasses import replace

from bot.commands.asked import Change, Drain, Grace, Label
from bot.commands.resolve import resolve
from bot.commands.resolve_aws import find_group
from bot.errors import BadInput, Unresolved, problem_of
from playbooks.fixes.instance_calls import empty_ones
from playbooks.fixes.kinds.asg_hooks import AnswerHooks
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.node_label import LabelNodes
from playbooks.fixes.kinds.workload_set_grace_period import SetGracePeriod
from playbooks.fixes.safety.instances import replacements
from playbooks.model import kinds
from playbooks.model.aws.groups import LAUNCH_WAIT, TERMINATE_WAIT, ids
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.unread import Gone
from playbooks.model.world import World
from playbooks.rules.asg.launch_hook import stuck_instances
from playbooks.views.group.view import GroupView

_NOT_WORKLOADS = (kinds.INSTANCE, kinds.NODE.name, kinds.POD.name, kinds.NODE_POOL.name, kinds.NODE_CLAIM.name)


def request_for(world: World, asked: Change, home_namespace: str) -> FixRequest:
    ref = _meant(world, asked, home_namespace)
    try:
        if isinstance(asked, Drain):
            return _drain(ref)
        if isinstance(asked, Label):
            return _label(world, ref, asked)
        return _grace(ref, asked.seconds) if isinstance(asked, Grace) else _abandon(world, ref)
    except Gone as gone:
        raise problem_of(gone.unread, f"{gone}.") from None


def _meant(world: World, asked: Change, home_namespace: str) -> Ref:
    """A bare name means what the verb can act on. For a write, a workload doesn't simply win over a group."""
    target = asked.target
    group = find_group(world, target.as_typed) if target.as_typed else None
    if isinstance(group, Ref) and not isinstance(asked, Grace):
        return group
    is_node = isinstance(asked, Label | Drain) and not target.kind
    ref = resolve(world, replace(target, kind=kinds.NODE.name, as_typed="") if is_node else target, home_namespace)
    if isinstance(group, Ref) and ref != group and not target.namespace:
        raise Unresolved(f"{target} could mean {ref} or {group}. Pick one.", [ref, group])
    return ref


def _label(world: World, ref: Ref, asked: Label) -> FixRequest:
    if ref.kind == kinds.NODE.name:
        return FixRequest(ref, LabelNodes(asked.key, ((ref.name, asked.value),)))
    if ref.kind != kinds.GROUP:
        raise BadInput(f"{ref} is neither a node nor a group, so it takes no node label.")
    cluster = GroupView.named(world, ref.name).cluster
    if cluster.why_nodes_are_unknown or not cluster.is_kubernetes:
        raise BadInput(f"Nothing was proposed: {cluster.why_nodes_are_unknown or f'{ref} has no nodes'}.")
    values = tuple(sorted((node.name, asked.value) for node in cluster.nodes.values()))
    return FixRequest(ref, LabelNodes(asked.key, values, asked.value))


def _drain(ref: Ref) -> FixRequest:
    if ref.kind != kinds.NODE.name:
        raise BadInput(f"{ref} is not a node. Name one, as in drain node/NAME.")
    return FixRequest(ref, DrainNodes((ref.name,)))


def _grace(ref: Ref, seconds: int) -> FixRequest:
    if ref.kind in _NOT_WORKLOADS:
        raise BadInput(f"{ref} has no grace period of its own. Name a group or a workload.")
    return FixRequest(ref, SetTimer("grace", seconds) if ref.kind == kinds.GROUP else SetGracePeriod(seconds))


def _abandon(world: World, ref: Ref) -> FixRequest:
    if ref.kind not in (kinds.GROUP, kinds.INSTANCE):
        raise BadInput(f"{ref} is neither an instance nor a group.")
    only = ref.name if ref.kind == kinds.INSTANCE else ""
    view = GroupView.named(world, str(world.account.group_name_of(only)) if only else ref.name)
    waiting = {state: ids(view.group.members_in(state)) for state in (LAUNCH_WAIT, TERMINATE_WAIT)}
    # Of a whole group, only those that aren't simply booting.
    waiting[LAUNCH_WAIT] = waiting[LAUNCH_WAIT] if only else stuck_instances(view)
    waiting = {state: found for state, names in waiting.items() if (found := [e for e in names if only in ("", e)])}
    if len(waiting) > 1:
        raise BadInput(f"{ref} has instances on both a launch and a termination hook. Name one by its id.")
    for state, found in waiting.items():
        names = empty_ones(view, found)
        members = [member for member in view.group.instances if member.instance_id in names]
        return FixRequest(view.ref, AnswerHooks(names, state, "ABANDON", replacements(view, members)))
    member = view.group.member(only)
    what = (
        f"{only} is {member.lifecycle_state if member else 'gone'}"
        if only
        else f"no instance of {ref} is stuck on a hook"
    )
    raise BadInput(f"Nothing was proposed: {what}, so there is no hook to abandon.")
