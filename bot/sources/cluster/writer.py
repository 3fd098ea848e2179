"""The only code that writes to a cluster, and the look that tells afterwards whether a write happened."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from bot.errors import Unreachable
from bot.sources.cluster.api import ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.paths import discover, path_of
from bot.sources.writes import WriteInDoubt, WriteOvertaken, WriteRefused, WriteTurnedAway
from playbooks.model import kinds
from playbooks.model.kinds import Kind
from playbooks.model.steps import Change, ClusterStep, CreateBudget, DeleteBudget, DeletePod, EvictPod, Patch, value_at

LONGEST_EVENT = 1000
FIELD_MANAGER = "scalewhy"


def send(api: KubernetesApi, step: ClusterStep, before_send: Callable[[], None] | None = None) -> None:
    _call(api, step, is_dry_run=False, before_send=before_send)


def rehearse(api: KubernetesApi, step: ClusterStep) -> tuple[Any, Any] | None:
    """A server-side dry run. For a patch, the object before and after it."""
    try:
        before = api.call("GET", _path(_kind(api, step), step)) if isinstance(step, Patch) else None
        after = _call(api, step, is_dry_run=True)
    except WriteTurnedAway as refusal:
        if isinstance(step, EvictPod) and "disruption budget" in str(refusal):
            return None  # the eviction waits for its budget when its turn comes
        raise
    except WriteInDoubt as doubt:
        raise WriteTurnedAway(str(doubt)) from None
    except (ApiError, NoAnswer) as error:
        raise _failed_read(error) from None
    return (json.loads(before), json.loads(after)) if before and after else None


def post_event(api: KubernetesApi, step: ClusterStep, name: str, message: str, at: datetime) -> None:
    ref, namespace, time = step.ref, step.ref.namespace or "default", f"{at:%Y-%m-%dT%H:%M:%SZ}"
    about = {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name, "uid": step.uid}
    event = {
        "metadata": {"name": name, "namespace": namespace},
        "involvedObject": about | {"apiVersion": _api_version(step)},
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


def _call(
    api: KubernetesApi, step: ClusterStep, *, is_dry_run: bool, before_send: Callable[[], None] | None = None
) -> bytes | None:
    try:
        kind = _kind(api, step)
    except (ApiError, NoAnswer) as error:
        raise _failed_read(error) from None
    try:
        return api.call(*_request(kind, step, is_dry_run=is_dry_run), before_send=before_send)
    except NoAnswer as error:
        raise (WriteInDoubt if error.was_sent else WriteTurnedAway)(str(error)) from None
    except ApiError as error:
        if error.status == 404 and not isinstance(step, Patch | CreateBudget):
            return None  # it has gone already
        raise _failed_write(error, kind, step) from None


def _request(kind: Kind, step: ClusterStep, *, is_dry_run: bool) -> tuple[str, str, dict[str, str], Any, str]:
    query = {"dryRun": "All"} if is_dry_run else {}
    # A delete that has a body ignores the query. No grace period is given, so it is never forced.
    options = {"preconditions": {"uid": step.uid}} | ({"dryRun": ["All"]} if is_dry_run else {})
    if isinstance(step, CreateBudget):
        return "POST", path_of(kind, step.ref.namespace), query | {"fieldManager": FIELD_MANAGER}, step.manifest, "json"
    if isinstance(step, DeletePod | DeleteBudget):
        return "DELETE", _path(kind, step), query, options, "json"
    if isinstance(step, EvictPod):
        names = {"name": step.ref.name, "namespace": step.ref.namespace}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": names, "deleteOptions": options}
        return "POST", f"{_path(kind, step)}/eviction", query, eviction, "json"
    operations = [{"op": "test", "path": "/metadata/uid", "value": step.uid}, *step.operations]
    return "PATCH", _path(kind, step), query | {"fieldManager": FIELD_MANAGER}, operations, "json-patch+json"


def _failed_read(error: ApiError | NoAnswer) -> WriteRefused:
    """Of a read that a write depends on."""
    if isinstance(error, NoAnswer):
        return WriteTurnedAway(str(error))
    if error.status == 429 or error.status >= 500:
        return WriteTurnedAway(str(error), error.retry_after)
    return WriteRefused(str(error))


def _failed_write(error: ApiError, kind: Kind, step: ClusterStep) -> Exception:
    if error.status >= 500:
        return WriteInDoubt(str(error))
    # A 429 is throttling or a disruption budget. After a 401 the credentials are renewed.
    if error.status in (401, 429):
        return WriteTurnedAway(str(error), error.retry_after)
    if error.status == 403 and " cannot " in str(error):
        return WriteRefused(f"denied: needs the permission to {_permission(kind, step)}")
    # A failed JSON patch test comes back as a bare 422.
    if error.status == 409 or (error.status == 422 and "rejected our request" in str(error)):
        return WriteOvertaken(f"{step.ref} has been changed meanwhile")
    return WriteRefused(str(error))


def took_effect(api: KubernetesApi, step: ClusterStep) -> bool | None:
    """None where a patch's object is gone, or holds neither the old values nor the new."""
    found = _object(api, step)
    if isinstance(step, CreateBudget):
        return found is not None and (Change((), None, step.manifest).shows_in(found) or None)
    if not isinstance(step, Patch):
        return found is None or "deletionTimestamp" in found["metadata"]
    if found is None:
        return None
    if step.subresource == "scale":
        found["spec"].setdefault("replicas", 0)
    if all(change.shows_in(found) for change in step.changes):
        return True
    return False if all(value_at(found, change.path) == change.before for change in step.changes) else None


def while_ours(api: KubernetesApi, step: Patch) -> Patch | str:
    """A patch that takes our own values back, tied to the object as it is now. Or why there is nothing to take back.

    A cordon looks the same whoever set it. Only the server's record of each field's managers says who did.
    """
    found = _object(api, step)
    if found is None:
        return "it no longer exists"
    if any(value_at(found, change.path) != change.before for change in step.changes):
        return "it doesn't have this plan's change"
    for change in step.changes:
        in_fields = ("fieldsV1", *(f"f:{key}" for key in change.path))
        records = found["metadata"].get("managedFields", [])
        managers = {each.get("manager", "") for each in records if value_at(each, in_fields) is not None}
        if managers != {FIELD_MANAGER}:
            others = ", ".join(sorted(managers - {FIELD_MANAGER})) or "an unknown client"
            return f"its present value was set by {others}"
    version = found["metadata"]["resourceVersion"]
    return replace(step, changes=(Change(("metadata", "resourceVersion"), version, version), *step.changes))


def _object(api: KubernetesApi, step: ClusterStep) -> Any:
    """None if it is gone, or another has its name. A step without a uid means whichever has that name."""
    try:
        found = json.loads(api.call("GET", _path(_kind(api, step), step)))
    except (ApiError, NoAnswer) as error:
        if isinstance(error, ApiError) and error.status == 404:
            return None
        raise Unreachable(f"{step.ref} can't be read: {error}") from None
    return found if isinstance(step, CreateBudget) or step.uid in ("", found["metadata"]["uid"]) else None


def _kind(api: KubernetesApi, step: ClusterStep) -> Kind:
    kind = discover(api, step.ref.kind, step.api_version) if isinstance(step, Patch) else kinds.KINDS[step.ref.kind]
    if kind is None:
        raise ApiError(404, f"the cluster no longer has the kind {step.ref.kind}")
    return kind


def _api_version(step: ClusterStep) -> str:
    return step.api_version if isinstance(step, Patch) else kinds.KINDS[step.ref.kind].api_version


def _path(kind: Kind, step: ClusterStep) -> str:
    subresource = [step.subresource] if isinstance(step, Patch) and step.subresource else []
    return path_of(kind, step.ref.namespace, step.ref.name, *subresource)


def _permission(kind: Kind, step: ClusterStep) -> str:
    scope = f" in namespace {step.ref.namespace}" if step.ref.namespace else ""
    if isinstance(step, Patch):
        return f"patch {'/'.join(filter(None, [kind.resource, step.subresource]))}{scope}"
    if isinstance(step, EvictPod):
        return f"create {kind.resource}/eviction{scope}"
    return f"{'create' if isinstance(step, CreateBudget) else 'delete'} {kind.resource}{scope}"
