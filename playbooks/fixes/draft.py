"""What a builder returns, before the checks that all fixes share."""

from dataclasses import dataclass

from playbooks.model.fix import Effect
from playbooks.model.meta import Editable
from playbooks.model.steps import Change, Patch, Step
from playbooks.model.world import World


class Refused(Exception):
    def __init__(self, reason: str, *, is_advice: bool = False) -> None:
        super().__init__(reason)
        self.is_advice = is_advice


@dataclass(frozen=True)
class Draft:
    kind: str
    summary: str
    effect: Effect
    risk: str
    steps: tuple[Step, ...]
    edited: Editable | None = None
    is_reversible: bool = True
    fallback: tuple[Patch, ...] = ()


def patch_of(world: World, resource: Editable, *changes: Change, subresource: str = "") -> Patch:
    if all(change.before == change.after for change in changes):
        raise Refused(f"{world.ref(resource)} already has that setting")
    return Patch(world.ref(resource), resource.api_version, resource.metadata.uid, changes, subresource)
