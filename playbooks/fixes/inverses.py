"""The step that takes another one back."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from playbooks.model.meta import Path
from playbooks.model.steps import Change, GroupCall, Patch, value_at

NO_WARMUP = -1


def inverse_of_patch(step: Patch, before: Any, after: Any) -> Patch:
    """From the object on both sides of a dry run, so that it expects the defaults that the API server adds."""
    # Removing an item shifts the rest, so its whole list goes back.
    paths = dict.fromkeys(
        change.path[:-1] if isinstance(change.path[-1], int) else change.path for change in step.changes
    )
    outermost = [path for path in paths if not any(other != path and path[: len(other)] == other for other in paths)]
    if step.subresource == "scale":  # a Scale leaves a count of zero out
        return replace(step, changes=tuple(Change(each.path, each.after, each.before) for each in step.changes))
    changes = [Change.setting(after, path, value_at(before, path)) for path in outermost]
    return replace(step, changes=_merged(each for each in changes if (each.before, each.after) != (None, None)))


def _merged(changes: Iterable[Change]) -> tuple[Change, ...]:
    """Keys that go back into a map which went with the last of them must make that map only once."""
    by_path: dict[Path, Change] = {}
    for change in changes:
        earlier = by_path.get(change.path)
        by_path[change.path] = replace(change, after=earlier.after | change.after) if earlier else change
    return tuple(by_path.values())


def inverse_of_call(step: GroupCall) -> GroupCall | None:
    """None where no single call does it."""
    back = replace(step, changes=tuple(Change(each.path, each.after, each.before) for each in step.changes))
    old, sent = {str(each.path[-1]): each.before for each in step.changes}, step.parameters
    was_unset = [value is None for value in old.values()]
    match step.operation:
        case "UpdateAutoScalingGroup" | "PutLifecycleHook":
            return replace(back, parameters=sent | {k: NO_WARMUP if v is None else v for k, v in old.items()})
        case "ResumeProcesses":
            return replace(back, operation="SuspendProcesses")
        case "CreateOrUpdateTags" if all(was_unset):
            return replace(back, operation="DeleteTags")
        case "CreateOrUpdateTags" if not any(was_unset):
            return replace(back, parameters={"Tags": [tag | {"Value": old[tag["Key"]]} for tag in sent["Tags"]]})
        case "UpdateNodegroupConfig" if "scalingConfig" in sent:
            return replace(back, parameters=sent | {"scalingConfig": old})
        case "UpdateNodegroupConfig":
            labels = {"removeLabels": list(old)} if all(was_unset) else {"addOrUpdateLabels": old}
            return replace(back, parameters=sent | {"labels": labels})
    return None
