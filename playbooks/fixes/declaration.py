"""How a kind of fix is declared. docs/architecture.md has an example."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from playbooks.model import Ref, World
from playbooks.model.fix import Edit, Effect, Fix, Refusal, Removal
from playbooks.model.meta import Editable
from playbooks.model.permission import AwsAction, Permission
from playbooks.model.steps import Patch, Step
from playbooks.views.workload.backtest import Trial

V = TypeVar("V")
E = TypeVar("E", bound="StoredEdit")
# An install that allows changes to workloads has not thereby allowed these.
_OWN_SWITCHES = {"workload.allow-eviction": "evictionMarks"}


class StoredEdit(Struct, Edit, frozen=True, tag_field="edit"):
    """Edits are stored in plans, so their tags and fields keep their meaning in every later release."""


class Undoable(Enum):
    """A fix that can't be undone may need a second approver."""

    YES = auto()
    NO = auto()
    DEPENDS = auto()  # each draft says so, and one that doesn't counts as NO


@dataclass(frozen=True, kw_only=True)
class FixKind:
    """Nothing here has a default, since a forgotten one would switch a safety check off."""

    name: str
    does: str  # for the manual
    never: str  # for the manual: what its builders refuse
    undoable: Undoable
    removes: Callable[[World, Fix], Removal]  # the most that it, or a controller after it, may remove
    needs: tuple[Permission | AwsAction, ...]

    def __post_init__(self) -> None:
        if DECLARED_KINDS.setdefault(self.name, self) is not self:
            raise ValueError(f"The fix kind {self.name} is declared twice.")

    @property
    def family(self) -> str:
        """The chart has one switch under `writes` for each family."""
        return _OWN_SWITCHES.get(self.name) or self.name.partition(".")[0]


@dataclass(frozen=True)
class Draft:
    """What a builder returns, before the checks that all fixes share."""

    kind: FixKind
    summary: str
    effect: Effect
    risk: str
    steps: tuple[Step, ...]
    edited: Editable | None = None  # checked for a deployer that would revert the change
    is_reversible: bool | None = None  # None leaves it to the kind
    fallback: tuple[Patch, ...] = ()
    trial: Trial | None = None  # an HPA's settings afterwards, to be tried on its past


class Refused(Exception):
    """Raised by a builder. See `Refusal` for the arguments."""

    def __init__(self, reason: str, *, is_advice: bool = False, ends_in_edit: bool = False) -> None:
        super().__init__(reason)
        self.refusal = Refusal(reason, is_advice, ends_in_edit)


class AnyTarget(NamedTuple):
    """For a builder that reads its target by itself, such as a pod or several nodes."""

    world: World
    ref: Ref


class Builder(NamedTuple):
    on: type
    draft: Callable[[Any, Any], Draft]


DECLARED_KINDS: dict[str, FixKind] = {}
DECLARED_BUILDERS: dict[type[Edit], Builder] = {}


def builds(edit: type[E], *, on: type[V]) -> Callable[[Callable[[V, E], Draft]], Callable[[V, E], Draft]]:
    """`on` is what the builder is given: a WorkloadView, a GroupView, an Autoscaler or an AnyTarget."""

    def declare(draft: Callable[[V, E], Draft]) -> Callable[[V, E], Draft]:
        DECLARED_BUILDERS[edit] = Builder(on, draft)
        return draft

    return declare
