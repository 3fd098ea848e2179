"""The only code that writes to a cluster, and the look that tells afterwards whether a write happened."""

import json
from datetime import datetime
from typing import Any

from bot.errors import Unreachable
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.paths import discover, path_of
from bot.sources.writes import WriteInDoubt, WriteRefused, WriteThrottled
from playbooks.model import kinds
from playbooks.model.kinds import Kind
from playbooks.model.steps import ClusterStep, DeletePod, EvictPod, Patch, value_at

LONGEST_EVENT = 1000


def send(api: KubernetesApi, step: ClusterStep) -> None:
    _call(api, step, is_dry_run=False)


def rehearse(api: KubernetesApi, step: ClusterStep) -> tuple[Any, Any] | None:
    """A server-side dry run. For a patch, the object before and after it."""
    try:
        before = api.call("GET", _path(_kind(api, step), step)) if isinstance(step, Patch) else None
        after = _call(api, step, is_dry_run=True)
    except WriteThrottled:
        return None  # the eviction waits for its budget when its turn comes
    except (ApiError, NoAnswer, WriteInDoubt) as error:
        raise WriteRefused(str(error)) from None
    return (json.loads(before), json.loads(after)) if before and after else None


def post_event(api: KubernetesApi, step: ClusterStep, name: str, message: str, at: datetime) -> None:
    ref, namespace, time = step.ref, step.ref.namespace or "default", f"{at:%Y-%m-%dT%H:%M:%SZ}"
    about = {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name, "uid": step.uid}
    event = {
        "metadata": {"name": name, "namespace": namespace},
        "involvedObject": about | {"apiVersion": step.api_version if isinstance(step, Patch) else "v1"},
        "type": "Normal",
        "reason": "ApprovedFix",
        "message": message[:LONGEST_EVENT],
        "source": {"component": "scalewhy"},
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    }
    try:
        api.call("POST", path_of(kinds.EVENT, namespace), body=event)
    except (ApiError, NoAnswer) as error:
        raise WriteRefused(str(error)) from None


def _call(api: KubernetesApi, step: ClusterStep, *, is_dry_run: bool) -> bytes | None:
    try:
        kind = _kind(api, step)
    except (ApiError, NoAnswer) as error:
        raise WriteRefused(str(error)) from None
    query = {"dryRun": "All"} if is_dry_run else {}
    # A delete that has a body ignores the query. No grace period is given, so it is never forced.
    options = {"preconditions": {"uid": step.uid}} | ({"dryRun": ["All"]} if is_dry_run else {})
    try:
        if isinstance(step, DeletePod):
            return api.call("DELETE", _path(kind, step), query, options)
        if isinstance(step, EvictPod):
            names = {"name": step.ref.name, "namespace": step.ref.namespace}
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": names, "deleteOptions": options}
            return api.call("POST", f"{_path(kind, step)}/eviction", query, eviction)
        operations = [{"op": "test", "path": "/metadata/uid", "value": step.uid}, *step.operations]
        return api.call("PATCH", _path(kind, step), query | {"fieldManager": "scalewhy"}, operations, "json-patch+json")
    except NoAnswer as error:
        raise WriteInDoubt(str(error)) from None
    except ApiError as error:
        if error.status >= 500:
            raise WriteInDoubt(str(error)) from None
        if error.status == 429 and isinstance(step, EvictPod):  # a disruption budget, for now
            raise WriteThrottled(str(error)) from None
        if error.status != 404 or isinstance(step, Patch):
            raise WriteRefused(_explain(error, kind, step)) from None
        return None


def took_effect(api: KubernetesApi, step: ClusterStep) -> bool | None:
    """None where a patch's object is gone, or holds neither the old values nor the new."""
    try:
        found: Any = json.loads(api.call("GET", _path(_kind(api, step), step)))
    except (ApiError, NoAnswer) as error:
        if isinstance(error, ApiError) and error.status == 404:
            return None if isinstance(step, Patch) else True
        raise Unreachable(f"{step.ref} can't be read: {error}") from None
    is_same_object = found["metadata"]["uid"] == step.uid
    if not isinstance(step, Patch):
        return not is_same_object or "deletionTimestamp" in found["metadata"]
    if not is_same_object:
        return None
    if step.subresource == "scale":
        found["spec"].setdefault("replicas", 0)
    if all(change.shows_in(found) for change in step.changes):
        return True
    return False if all(value_at(found, change.path) == change.before for change in step.changes) else None


def _kind(api: KubernetesApi, step: ClusterStep) -> Kind:
    kind = discover(api, step.ref.kind, step.api_version) if isinstance(step, Patch) else kinds.POD
    if kind is None:
        raise ApiError(404, f"the cluster no longer has the kind {step.ref.kind}")
    return kind


def _path(kind: Kind, step: ClusterStep) -> str:
    subresource = [step.subresource] if isinstance(step, Patch) and step.subresource else []
    return path_of(kind, step.ref.namespace, step.ref.name, *subresource)


def _explain(error: ApiError, kind: Kind, step: ClusterStep) -> str:
    if error.status == 403 and " cannot " in str(error):
        verb = "patch" if isinstance(step, Patch) else "delete" if isinstance(step, DeletePod) else "create"
        part = step.subresource if isinstance(step, Patch) else "eviction" if isinstance(step, EvictPod) else ""
        scope = f" in namespace {step.ref.namespace}" if step.ref.namespace else ""
        return f"denied: needs the permission to {verb} {'/'.join(filter(None, [kind.resource, part]))}{scope}"
    # A failed JSON patch test comes back as a bare 422.
    if error.status == 409 or (error.status == 422 and "rejected our request" in str(error)):
        return f"{step.ref} has been changed meanwhile"
    return str(error)
