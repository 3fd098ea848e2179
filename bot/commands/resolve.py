"""From a typed target to the one object that it means."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from bot.commands.resolve_aws import (
    find_group,
    groups_like,
    node_groups_named,
    resolve_group,
    resolve_instance,
    resolve_node_group,
)
from bot.commands.targets import ASKABLE, NODE_GROUP, Target
from bot.errors import Problem, Unreachable, Unresolved, problem_of
from playbooks import wording
from playbooks.model import kinds
from playbooks.model.cluster import Node
from playbooks.model.hpa import Hpa
from playbooks.model.keda import ScaledObject
from playbooks.model.kinds import Kind, Ref
from playbooks.model.meta import Resource
from playbooks.model.pods import Pod
from playbooks.model.unread import Gap, Unread, or_empty
from playbooks.model.world import World
from playbooks.views.workload.owners import workload_of_pod

_BY_BARE_NAME = (kinds.HPA, kinds.SCALED_OBJECT, kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.ROLLOUT)
_BY_KIND_ALONE = (kinds.NODE, kinds.NODE_POOL, kinds.NODE_CLAIM, kinds.POD)  # no HPA leads to these


@dataclass
class Search:
    found: dict[Ref, Ref] = field(default_factory=dict)  # each object, and the workload that it leads to
    gaps: list[Unread] = field(default_factory=list)


def resolve(world: World, target: Target, home_namespace: str = "default") -> Ref:
    if target.kind == kinds.GROUP:
        return resolve_group(world, target.name, target.arn)
    if target.kind == NODE_GROUP:
        return resolve_node_group(world, target)
    if target.kind == kinds.INSTANCE:
        return resolve_instance(world, target.name)
    if target.kind in kinds.KINDS and not kinds.KINDS[target.kind].is_namespaced:
        target = replace(target, namespace="")
    if target.kind and target.kind not in kinds.KINDS and target.as_path and not _scales(world, target):
        return resolve(world, Target(target.name, "", target.kind), home_namespace)
    return _by_name(world, target, home_namespace)


def _by_name(world: World, target: Target, home_namespace: str) -> Ref:
    exact = search(world, target, target.name)
    is_confined = not exact.found and not target.namespace and any(gap.gap is Gap.DENIED for gap in exact.gaps)
    if is_confined and (at_home := search(world, replace(target, namespace=home_namespace), target.name)).found:
        exact = at_home  # someone who may read one namespace only means that one
    if exact.found:
        return _the_one(target, exact.found)
    everything = search(world, target, "")
    if not _outage(exact.gaps) and (implied := {r: w for r, w in everything.found.items() if _matches(target, r)}):
        return _the_one(target, implied)
    # Kubernetes comes first, so that a group never takes a name from an HPA.
    group = find_group(world, target.as_typed) if target.as_typed else None
    if isinstance(group, Ref):
        return group
    for kind in _BY_KIND_ALONE if target.as_typed else ():
        scoped = replace(target, kind=kind.name, namespace=target.namespace if kind.is_namespaced else "")
        if found := search(world, scoped, target.name).found:
            return workload_if_running(world, _the_one(target, found))
    if aliased := _by_alias(world, target):
        return aliased
    raise _not_found(world, target, exact.gaps, group)


def workload_if_running(world: World, ref: Ref) -> Ref:
    """A pod that is up has no question of its own, so its workload's is meant."""
    pod = world.afresh().pod(ref.namespace, ref.name) if ref.kind == kinds.POD.name else None
    if not (isinstance(pod, Pod) and pod.is_live and pod.is_ready) or (owner := workload_of_pod(world, pod)) is None:
        return ref
    if not any(owner.kind == kind.name for kind in kinds.WORKLOAD_KINDS):
        return ref
    with suppress(Problem):
        return resolve(world, Target.of(owner))
    return ref


def _by_alias(world: World, target: Target) -> Ref | None:
    """A node by its address or short name, or a group by its node group's name."""
    nodes = or_empty(world.source.list(kinds.NODE, "")) if target.kind in ("", kinds.NODE.name) else ()
    if named := [each for each in nodes if isinstance(each, Node) and target.name in each.aliases]:
        return _the_one(target, {ref: ref for ref in map(world.ref, named)})
    if target.as_typed and node_groups_named(world, target.as_typed):
        return resolve_node_group(world, Target(target.as_typed, NODE_GROUP))
    return None


def _not_found(world: World, target: Target, gaps: list[Unread], group: Unread | None) -> Problem:
    has_account = bool(target.as_typed) and not (group and group.gap is Gap.NOT_SET_UP)
    similar = groups_like(world, target.name) if has_account and not group else []
    if down := _outage(gaps):
        reason = f"{down.reason}." if down.gap is Gap.NOT_SET_UP else f"Can't read the cluster: {down.reason}."
        of_groups = f" Nor can the groups be read: {group.reason}." if group and group.is_failure else ""
        of_groups += f" No group has that name. Did you mean {' or '.join(similar)}?" if similar else ""
        return Unreachable(reason + of_groups)
    if gaps:
        gap = gaps[0]
        hint = "" if target.namespace or gap.gap is Gap.UNDECODABLE else "; or name a namespace with -n"
        return problem_of(gap, f"Can't look for {target}: {gap.reason}{hint}.")
    unsearched = f" Its Auto Scaling groups couldn't be read: {group.reason}." if group and group.is_failure else ""
    complaint, choices = _unknown(world, target, similar)
    return Unresolved(complaint + unsearched, choices)


def place(world: World, namespace: str) -> str:
    where = "these files" if world.is_partial else f"cluster {world.place.naming(world.cluster)}"
    return f"namespace {namespace} of {where}" if namespace else where


def search(world: World, target: Target, name: str) -> Search:
    result = Search()
    own = [kind for kind in ASKABLE if kind.name == target.kind]
    searched: list[Kind] = (
        own if set(own) & set(_BY_KIND_ALONE) or (name and target.kind) else list(dict.fromkeys([*_BY_BARE_NAME, *own]))
    )
    for kind in searched:
        listed = world.source.list(kind, target.namespace, name=name)
        for resource in or_empty(listed):
            result.found.update(link for link in _links(world, resource) if not name or link[0].kind == kind.name)
        if isinstance(listed, Unread) and listed.gap is not Gap.NOT_SAVED:
            result.gaps.append(listed)
    return result


def _scales(world: World, target: Target) -> bool:
    """In fleet/web, the first part is a kind if an HPA scales such a thing, and otherwise a namespace."""
    found = search(world, Target("", kinds.HPA.name, target.namespace), "").found
    return any(_matches(target, ref) for ref in found)


def _links(world: World, resource: Resource) -> Iterator[tuple[Ref, Ref]]:
    """The object, and those that it names: an HPA tells of a workload or ScaledObject that wasn't saved."""
    ref = world.ref(resource)
    if not isinstance(resource, Hpa | ScaledObject):
        yield ref, ref
        return
    scaled = resource.spec.scale_target_ref if isinstance(resource, Hpa) else resource.workload
    workload = Ref(ref.cluster, scaled.kind, ref.namespace, scaled.name)
    yield ref, workload
    yield workload, workload
    if isinstance(resource, Hpa) and resource.scaled_object_name:
        yield Ref(ref.cluster, kinds.SCALED_OBJECT.name, ref.namespace, resource.scaled_object_name), workload


def _matches(target: Target, ref: Ref) -> bool:
    is_kind = not target.kind or target.kind.lower() in (ref.kind.lower(), f"{ref.kind.lower()}s")
    return is_kind and ref.name == target.name


def _the_one(target: Target, found: dict[Ref, Ref]) -> Ref:
    namespaces = sorted({ref.namespace for ref in found})
    choices = sorted({workload: ref for ref, workload in reversed(found.items())}.values(), key=lambda ref: ref.path)
    if len(namespaces) > 1:
        where = wording.names(namespaces, 20)
        raise Unresolved(f"{target} exists in several namespaces: {where}. Pick one with -n.", choices)
    if len(choices) > 1:
        spelled = " or ".join(f"{ref.short_kind}/{ref.name}" for ref in found)
        raise Unresolved(f"{target} could mean {spelled}, which are different workloads. Pick one.", choices)
    return next(iter(found))


def _outage(gaps: list[Unread]) -> Unread | None:
    return next((gap for gap in gaps if gap.gap in (Gap.UNREACHABLE, Gap.NOT_SET_UP)), None)


def _unknown(world: World, target: Target, groups: list[str]) -> tuple[str, list[Ref]]:
    known = search(world, replace(target, namespace=""), "").found or search(world, target, "").found
    names = sorted({ref.name for ref in known})
    near = [*get_close_matches(target.name, names, cutoff=0.6), *(name for name in names if target.name in name)]
    first_of = {(ref.name, ref.namespace): ref for ref in reversed(known)}
    suggestions = [ref for name in dict.fromkeys(near) for key, ref in sorted(first_of.items()) if key[0] == name]
    likeliest = [ref for ref in suggestions if ref.name == target.name or ref.namespace == target.namespace]
    what = target if target.kind else f"HPA, workload, node, pod or group named {target}"
    choices = (likeliest or suggestions)[:3]
    spelled = [f"{ref.short_kind}/{ref.name} -n {ref.namespace}".removesuffix(" -n ") for ref in choices] or groups
    hint = f" Did you mean {' or '.join(spelled)}?" if spelled else ""
    choices = choices or [Ref(world.cluster, kinds.GROUP, "", each.removeprefix("asg/")) for each in groups]
    return f"No {what} in {place(world, target.namespace)}.{hint}", choices
