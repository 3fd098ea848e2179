"""The launch rules again, for Karpenter: from its NodePools' limits and conditions, and from its NodeClaims."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from playbooks import wording
from playbooks.controllers.karpenter.consolidation import NO_DEVICE_CLAIMS
from playbooks.controllers.scheduler.fit import requests_of, size, spelled
from playbooks.model import Ref
from playbooks.rules import Found, Role, any_finding, scopes
from playbooks.rules.declaration import Rule
from playbooks.rules.launch.at_max import at_max
from playbooks.rules.launch.awaited import awaited
from playbooks.rules.launch.failed import no_capacity, quota, rejected
from playbooks.rules.launch.gpu_missing import gpu_missing
from playbooks.rules.launch.in_progress import in_progress
from playbooks.rules.launch.not_ready import not_ready
from playbooks.rules.launch.taint import taint
from playbooks.rules.launch.template_mismatch import template_mismatch
from playbooks.rules.launch.unregistered import unregistered
from playbooks.views.karpenter.install import settings_of
from playbooks.views.karpenter.launches import ClaimView, PoolView
from playbooks.views.launch.errors import cause_of
from playbooks.views.launch.pod import PodView

TEMPLATE = "launch/under_karpenter.jinja"
REGISTERS_WITHIN = timedelta(minutes=15)
_REFUSALS = {"quota": quota, "no-capacity": no_capacity, "rejected": rejected}


@rejected.also(scopes.NODE_POOL, template=TEMPLATE)
def pool_is_not_ready(view: PoolView) -> Iterator[Found]:
    if view.pod and view.pool.metadata.deletion_timestamp:
        yield _holds(view.ref, _facts(view) | {"fault": f"NodePool {view.pool.name} is being deleted"})
    elif failing := next(
        (each for each in view.pool.status.conditions if each.is_false and each.type != "Ready"), None
    ):
        # That condition stays false until another node registers, however long ago the last one was tried.
        is_past = failing.type == "NodeRegistrationHealthy" and not (view.pod or view.starting)
        facts = _facts(view) | {"claim": None, "said": f"{failing.type}: {failing.message}"}
        yield Found(Role.NOTE, facts) if is_past else _holds(view.ref, facts)


@at_max.also(scopes.NODE_POOL, template=TEMPLATE)
def pool_is_at_its_limit(view: PoolView) -> Iterator[Found]:
    pool, asked = view.pool, +requests_of(view.pod.spec) if view.pod else Counter()
    nodes = pool.status.resources.get("nodes")
    is_short = nodes is not None and nodes.milli < 1000 * (pool.spec.replicas or 0)
    if pool.is_static and view.pod and not view.starting:
        yield _holds(view.ref, _facts(view) | {"replicas": pool.spec.replicas})
    elif (name := pool.exceeded_limit(asked)) and not view.starting and (is_short or not pool.is_static):
        used = pool.status.resources.get(name)
        figures = {
            "resource": name,
            "used": size(name, used.milli if used else 0),
            "limit": pool.spec.limits[name].text,
        }
        yield (
            _holds(view.ref, _facts(view) | figures)
            if view.pod or is_short
            else Found(Role.NOTE, _facts(view) | figures)
        )


def _why_claims_vanish(view: PoolView) -> Iterator[tuple[Rule[Any], Found]]:
    if view.shortages:
        latest = view.shortages[-1]
        facts = _facts(view) | {
            "claim": latest.involved_object.name,
            "said": latest.message,
            "tries": len(view.shortages),
        }
        yield quota if cause_of(latest.message) == "quota" else no_capacity, _holds(view.ref, facts)


@awaited.also(scopes.POD_WITHOUT_POOL, unless=any_finding(), template=TEMPLATE)
def karpenter_has_yet_to_act(view: PodView) -> Iterator[Found]:
    if view.is_new and (fitting := next((each for each in view.pools if each.fits), None)):
        yield Found(Role.WAITS, _facts(fitting), ends_at=view.noticed_by)


def _why_no_pool_works(view: PodView) -> Iterator[tuple[Rule[Any], Found]]:
    fitting = [each for each in view.pools if each.fits]
    said = next((each.message for each in reversed(view.events) if "instance type" in each.message), "")
    if not fitting:
        closest = min(view.pools, key=lambda each: (len(each.unmet), len(each.taints), each.pool.name))
        facts = _facts(closest) | {"needs": [*map(spelled, closest.unmet)], "taints": [*map(str, closest.taints)]}
        facts["short_of"] = closest.short_of
        yield taint if closest.taints and not closest.unmet else template_mismatch, _holds(closest.ref, facts)
    elif view.pod.spec.resource_claims and (view.is_auto_modes or settings_of(view.world).refuses_device_claims):
        yield template_mismatch, _holds(fitting[0].ref, _facts(fitting[0]) | {"needs": [], "fault": NO_DEVICE_CLAIMS})
    elif said:
        named = next((e for e in fitting if f'"{e.pool.name}"' in said or f"={e.pool.name})" in said), fitting[0])
        facts = _facts(named) | {"needs": [], "said": said, "limits": _limits(named)}
        yield at_max if "exceed limits" in said else template_mismatch, _holds(named.ref, facts)


def _why_claim_has_no_node(view: ClaimView) -> Iterator[tuple[Rule[Any], Found]]:
    claim, stage, created = view.claim, view.stage, view.claim.metadata.creation_timestamp
    condition, ends_at = claim.status.condition(stage), created + REGISTERS_WITHIN if created else None
    events = reversed(view.world.events(view.ref))
    errors = (each.message for each in events if each.reason in ("InsufficientCapacityError", "NodeClassNotReady"))
    said = next(errors, condition.message) if stage == "Launched" else condition.message
    facts = {"pool": claim.pool, "claim": claim.name, "stage": stage, "said": said, "since": created}
    if stage == "Launched" and (condition.reason not in ("", "AwaitingReconciliation") or said != condition.message):
        yield _REFUSALS[cause_of(f"{condition.reason} {said}")], _holds(view.ref, facts)
    elif ends_at and ends_at > view.world.now and not (stage == "Registered" and view.have_others_failed):
        yield in_progress, Found(Role.WAITS, facts, ends_at=ends_at)
    elif stage != "Initialized":
        yield unregistered, _holds(view.ref, facts)
    else:
        yield gpu_missing if "gpu" in said else not_ready, _holds(view.ref, facts)


def _if_caused_by(
    cause: Rule[Any], why: Callable[[Any], Iterator[tuple[Rule[Any], Found]]], view: object
) -> Iterator[Found]:
    return (found for its_cause, found in why(view) if its_cause is cause)


# Each of the functions above picks one cause, so every rule that it may pick asks it.
_cause: Rule[Any]
for _cause in (template_mismatch, taint, at_max):
    _cause.also(scopes.POD_WITHOUT_POOL, template=TEMPLATE)(partial(_if_caused_by, _cause, _why_no_pool_works))
for _cause in (quota, no_capacity):
    _cause.also(scopes.NODE_POOL, template=TEMPLATE)(partial(_if_caused_by, _cause, _why_claims_vanish))
for _cause in (*_REFUSALS.values(), in_progress, unregistered, gpu_missing, not_ready):
    _cause.also(scopes.NODE_CLAIM, template=TEMPLATE)(partial(_if_caused_by, _cause, _why_claim_has_no_node))


def _limits(view: PoolView) -> list[str]:
    used = {name: quantity.milli for name, quantity in view.pool.status.resources.items()}
    return [f"{size(name, used.get(name, 0))} of {most.text} {name}" for name, most in view.pool.spec.limits.items()]


def _facts(view: PoolView) -> dict[str, Any]:
    return {"pool": view.pool.name, "pod": view.pod.path if view.pod else None}


def _holds(ref: Ref, facts: dict[str, Any]) -> Found:
    return Found(Role.HOLDS, facts, subject=ref, commands=[wording.kubectl("describe", ref)])
