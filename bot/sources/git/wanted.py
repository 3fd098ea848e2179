"""What a fix's patch makes of an object as its source renders it."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from bot.sources.git.programs import Declined
from bot.sources.git.yaml_edit import REMOVED, put
from playbooks.model.kinds import Ref
from playbooks.model.meta import Path
from playbooks.model.quantity import Quantity
from playbooks.model.steps import Change, Patch, value_at

Document = dict[str, Any]
_CPU_OF_V1 = ("spec", "targetCPUUtilizationPercentage")


class Difference(NamedTuple):
    path: Path
    before: Any
    after: Any  # or REMOVED


def is_the_object(document: Document, ref: Ref) -> bool:
    """A source often leaves the namespace to whoever applies it."""
    name, namespace = (value_at(document, ("metadata", key)) for key in ("name", "namespace"))
    return (document.get("kind"), name) == (ref.kind, ref.name) and namespace in (None, "", ref.namespace)


def with_patch(document: Document, patch: Patch) -> Document:
    """The source has no defaults, and may order a list in another way than the API server."""
    wanted = copy.deepcopy(document)
    if patch.subresource == "scale" and value_at(document, ("spec", "replicas")) is None:
        raise Declined(f"The source doesn't set the count of {patch.ref}, so there is nothing to change in it.")
    for change in (_placed(wanted, part) for each in patch.changes for part in _by_item(each)):
        for path, before, after in differences(change.before, change.after, change.path):
            written = value_at(wanted, path)
            # Outside a list, a field that isn't written may be one that the API server filled in.
            is_comparable = written is not None or any(isinstance(key, int) for key in change.path)
            if is_comparable and before is not None and not (_fits(written, before) or _fits(written, after)):
                raise Declined(
                    f"The source has {spelled(path)}: {written}, and the cluster {before}. Reconcile those first."
                )
            put(wanted, path, str(after) if isinstance(written, str) and isinstance(after, int) else after)
    if wanted == document:
        raise Declined(f"The source of {patch.ref} has this change already, or lacks the field that it takes out.")
    return wanted


def differences(before: Any, after: Any, path: Path = ()) -> Iterator[Difference]:
    """As deep as they go, but a map that is taken out goes as a whole. An empty map or list counts as none."""
    are_lists = isinstance(before, list) and isinstance(after, list)
    if isinstance(after, dict) and isinstance(before or {}, dict):
        for key in sorted({*(before or {}), *after}, key=lambda key: (key in after, str(key))):
            yield from differences((before or {}).get(key), after.get(key), (*path, key))
    elif are_lists and len(before) == len(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, (*path, at))
    elif are_lists and len(after) < len(before) and all(each in before for each in after):
        gone = [at for at, each in enumerate(before) if each not in after] or range(len(after), len(before))
        yield from (Difference((*path, at), before[at], REMOVED) for at in reversed(gone))
    elif are_lists and before and after[: len(before)] == before:
        yield from (Difference((*path, at), None, after[at]) for at in range(len(before), len(after)))
    elif before != after and not (before in (None, {}, []) and after in (None, {}, [])):
        yield Difference(path, before, REMOVED if after is None else after)


def spelled(path: Path) -> str:
    return "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path).removeprefix(".")


def _by_item(change: Change) -> list[Change]:
    """An item that is taken out of a list of maps has to be found in the source's own order."""
    before, after = change.before, change.after
    is_of_maps = isinstance(before, list) and isinstance(after, list) and all(isinstance(e, dict) for e in before)
    if is_of_maps and all(each in before for each in after):
        return [Change((*change.path, at), each, None) for at, each in enumerate(before) if each not in after]
    return [change] if before != after else []


def _placed(document: Document, change: Change) -> Change:
    if document.get("apiVersion") == "autoscaling/v1" and change.path[:2] == ("spec", "metrics"):
        found = list(differences(change.before, change.after, change.path))
        if [each.path[-1] for each in found] != ["averageUtilization"]:
            raise Declined("The source has an autoscaling/v1 HPA, which can't express that. Move it to autoscaling/v2.")
        return Change(_CPU_OF_V1, found[0].before, found[0].after)
    items = value_at(document, change.path[:-1])
    if not (isinstance(change.path[-1], int) and isinstance(change.before, dict)):
        return change
    alike = {at: each for at, each in enumerate(items or ()) if _is_same_item(each, change.before)}
    if not alike:
        raise Declined(f"The source doesn't have the cluster's {spelled(change.path)}. Reconcile those first.")
    at = min(alike, key=lambda at: (len([*differences(alike[at], change.before)]), at != change.path[-1]))
    return Change((*change.path[:-1], at), change.before, change.after)


def _is_same_item(written: Any, live: Any) -> bool:
    """By its type and names, whatever its figures."""
    return all(each.path[-1] not in ("type", "name") or each.before is None for each in differences(written, live))


def _fits(written: Any, live: Any) -> bool:
    if isinstance(written, dict | list) or live is REMOVED:
        return live is not REMOVED
    with suppress(ValueError):
        return Quantity(written).milli == Quantity(live).milli
    return str(written) == str(live)
