"""Patches to Kubernetes objects."""

from collections.abc import Mapping

from playbooks.fixes.declaration import Refused
from playbooks.model import World
from playbooks.model.meta import Editable, Resource
from playbooks.model.steps import Change, Patch


def patch_of(world: World, resource: Editable, *changes: Change, subresource: str = "") -> Patch:
    if all(change.before == change.after for change in changes):
        raise Refused(f"{world.ref(resource)} already has that setting")
    return Patch(world.ref(resource), resource.api_version, resource.metadata.uid, changes, subresource)


def metadata_patch(world: World, resource: Resource, part: str, values: Mapping[str, str | None]) -> Patch:
    """For a pod's or a node's labels or annotations. None removes one."""
    present = resource.metadata.labels if part == "labels" else resource.metadata.annotations
    if not (changes := changes_in(("metadata", part), present, values)):
        raise Refused(f"{world.ref(resource)} already has that setting")
    return Patch(world.ref(resource), "v1", resource.metadata.uid, changes)


def changes_in(
    path: tuple[str, ...], present: Mapping[str, str], values: Mapping[str, str | None]
) -> tuple[Change, ...]:
    changed = {key: value for key, value in values.items() if present.get(key) != value}
    if changed and not present:  # a JSON patch can't create the parent on its way
        return (Change(path, None, changed),)
    return tuple(Change((*path, key), present.get(key), value) for key, value in changed.items())
