"""Why Karpenter brings no node: from its NodePools' limits and conditions, and its NodeClaims."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from playbooks import wording
from playbooks.controllers.scheduler.fit import Host, requests_of, size, spelled, unmet_selectors, untolerated
from playbooks.model.karpenter import POOL_LABEL, NodeClaim, NodePool
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.selector import Requirement
from playbooks.model.unread import or_empty
from playbooks.model.world import World
from playbooks.phrasing import phrase
from playbooks.views.launch.errors import cause_of

REGISTERS_WITHIN = timedelta(minutes=15)
RECENT = timedelta(hours=2)
_WELL_KNOWN = (
    "kubernetes.io/",
    "beta.kubernetes.io/",
    "node.kubernetes.io/",
    "topology.",
    "karpenter.",
    "eks.amazonaws.com/instance-",
    "eks.amazonaws.com/compute-type",
)


def for_pod(world: World, pod: Pod, pools: Sequence[NodePool]) -> list[Finding]:
    """Only the pools that could take the pod count, and one that can deliver is enough."""
    unmet = {pool.name: _unmet(pod, pool) for pool in pools}
    repelled = {pool.name: untolerated(pod.spec, Host("", {}, pool.spec.template.spec.taints, {})) for pool in pools}
    fitting = [pool for pool in pools if not unmet[pool.name] and not repelled[pool.name]]
    if not fitting:
        pool = min(pools, key=lambda each: (len(unmet[each.name]), len(repelled[each.name]), each.name))
        needs = [spelled(each) for each in unmet[pool.name]]
        facts = {"pod": pod.path, "pool": pool.name, "needs": needs, "taints": [*map(str, repelled[pool.name])]}
        return [_finding(world, "launch.template-mismatch" if needs else "launch.taint", world.ref(pool), facts)]
    by_pool = [[*of_pool(world, pool, pod)] for pool in fitting]
    said = next((e.message for e in reversed(world.events(world.ref(pod))) if "instance type" in e.message), "")
    if said and not any(by_pool):
        pool = next((each for each in fitting if f'"{each.name}"' in said or f"={each.name})" in said), fitting[0])
        code = "launch.at-max" if "exceed limits" in said else "launch.template-mismatch"
        return [_finding(world, code, world.ref(pool), {"pod": pod.path, "pool": pool.name, "needs": [], "said": said})]
    is_blocked = all(any(each.role is Role.HOLDS for each in found) for found in by_pool)
    return [each if is_blocked or each.role is Role.WAITS else each.as_note() for found in by_pool for each in found]


def of_pool(world: World, pool: NodePool, pod: Pod | None = None) -> Iterator[Finding]:
    ref, facts = world.ref(pool), {"pool": pool.name, "pod": pod.path if pod else None}
    claims = [each for each in or_empty(world.node_claims()) if each.pool == pool.name]
    # A node that has been broken for long is its own matter, and no longer one that a pod waits for.
    claims = [each for each in claims if not each.status.node_name or _is_recent(world, each)]
    starting = [found for claim in claims for found in of_claim(world, claim)]
    yield from starting[:3]
    if failing := next((each for each in pool.status.conditions if each.is_false and each.type != "Ready"), None):
        # That condition stays false until another node registers, however long ago the last one was tried.
        is_past = failing.type == "NodeRegistrationHealthy" and not (pod or starting)
        said = {"claim": None, "said": f"{failing.type}: {failing.message}"}
        yield _finding(world, "launch.rejected", ref, facts | said, Role.NOTE if is_past else Role.HOLDS)
    asked, used = requests_of(pod.spec) if pod else None, {name: q.milli for name, q in pool.status.resources.items()}
    for name, limit in sorted(pool.spec.limits.items()):
        if used.get(name, 0) + max(1, asked[name] if asked else 0) > limit.milli and not starting:
            figures = {"resource": name, "used": size(name, used.get(name, 0)), "limit": limit.text}
            yield _finding(world, "launch.at-max", ref, facts | figures, Role.HOLDS if pod else Role.NOTE)


def of_claim(world: World, claim: NodeClaim) -> Iterator[Finding]:
    """A claim that has no working node yet."""
    status, ref, created = claim.status, world.ref(claim), claim.metadata.creation_timestamp
    if status.condition("Initialized").is_true or claim.metadata.deletion_timestamp:
        return
    stage = next((name for name in ("Launched", "Registered") if not status.condition(name).is_true), "Initialized")
    condition, ends_at = status.condition(stage), created + REGISTERS_WITHIN if created else None
    errors = (
        e.message for e in reversed(world.events(ref)) if e.reason in ("InsufficientCapacityError", "NodeClassNotReady")
    )
    is_error = stage == "Launched" and condition.reason not in ("", "AwaitingReconciliation")
    said = next(errors, condition.message) if stage == "Launched" else condition.message
    facts = {"pool": claim.pool, "claim": claim.name, "stage": stage, "said": said, "since": created}
    if stage == "Launched" and (is_error or said != condition.message):
        yield _finding(world, f"launch.{cause_of(f'{condition.reason} {said}')}", ref, facts)
    elif ends_at and ends_at > world.now and not (stage == "Registered" and _have_others_failed(world, claim)):
        yield _finding(world, "launch.in-progress", ref, facts, Role.WAITS, ends_at=ends_at)
    else:
        is_gpu = "gpu" in said
        code = (
            "launch.unregistered" if stage != "Initialized" else "launch.gpu-missing" if is_gpu else "launch.not-ready"
        )
        yield _finding(world, code, ref, facts)


def _is_recent(world: World, claim: NodeClaim) -> bool:
    return world.now - (claim.metadata.creation_timestamp or world.now) <= RECENT


def _have_others_failed(world: World, claim: NodeClaim) -> bool:
    """A claim that doesn't register is deleted and made anew, so only its pool remembers."""
    pools = (each for each in or_empty(world.node_pools()) if each.name == claim.pool)
    return any(pool.status.condition("NodeRegistrationHealthy").is_false for pool in pools)


def _unmet(pod: Pod, pool: NodePool) -> list[Requirement]:
    """A pool offers its labels, any value that its requirements allow, and the well-known labels."""
    template, terms = pool.spec.template, pod.spec.affinity.node_affinity.required
    wanted = [Requirement(key, "In", (value,)) for key, value in pod.spec.node_selector.items()]
    wanted += (each for term in (terms.node_selector_terms if terms else ()) for each in term.match_expressions)
    labels, unknown = template.metadata.labels | {POOL_LABEL: pool.name}, set()
    for need in (each for each in wanted if each.key not in labels):
        limits = [each for each in template.spec.requirements if each.key == need.key]
        values = [value for each in (need, *limits) if each.operator == "In" for value in each.values]
        if agreed := next((v for v in values if all(e.matches({need.key: v}) for e in (need, *limits))), None):
            if limits or need.key.startswith(_WELL_KNOWN):
                labels[need.key] = agreed
        elif not values and (limits or need.key.startswith(_WELL_KNOWN)):
            unknown.add(need.key)
    return unmet_selectors(pod.spec, Host("", labels, (), {}, frozenset(unknown)))


def _finding(world: World, code: str, ref: Ref, facts: dict[str, Any], role: Role = Role.HOLDS, **more: Any) -> Finding:
    commands = [wording.kubectl("describe", ref)] if role is Role.HOLDS else []
    return phrase(
        world, code, ref, role, facts, {"code": code}, (), commands, template="karpenter/launching.jinja", **more
    )
