"""How a rule is declared. docs/architecture.md has an example."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from inspect import cleandoc
from typing import Any, Generic, TypeVar

from playbooks.model import Ref
from playbooks.model.fix import Edit, Fix, FixRequest, Refusal
from playbooks.model.report import Finding, Role
from playbooks.rules import Wants
from playbooks.rules.scopes import Scope
from playbooks.views.group.view import GroupView

V = TypeVar("V")
W = TypeVar("W")
Condition = Callable[[Sequence[Finding]], bool]


class Rank(IntEnum):
    """Among findings with the same role, a cause comes before its symptom. Add 1 to 99 for a place within a tier."""

    CONTROLLER_STOPPED = 100  # whoever should act is absent, paused or overruled
    LAUNCH_REFUSED = 200
    FAILED_START = 300  # an instance, node or pod doesn't come up
    METRIC_FAULT = 400
    KEPT_BY_CONTROLLER = 500  # its own settings or arithmetic keep the target
    POD_BLOCKER = 600
    REMOVAL_BLOCKER = 700
    NO_ROOM_TO_GROW = 800
    UNDER_WAY = 900
    SCALING_POLICY = 1000
    SIZE = 1100  # the load or a bound gives the size
    REMARK = 1200


@dataclass(frozen=True)
class Found:
    """What a rule yields. The judge words it with the rule's template, and builds a fix from each edit."""

    role: Role
    facts: dict[str, Any]  # the template's variables, which are also in the JSON report
    subject: Ref | None = None  # by default, what the rule was looking at
    edits: Iterable[Edit | FixRequest | Fix | Refusal | None] = ()  # a FixRequest names another target
    commands: Iterable[str] = ()
    ends_at: datetime | None = None
    about: GroupView | None = None  # the group that is at fault, where the question was about a pod
    wants: Wants | None = None  # by default more for a launch or a pending pod, and otherwise fewer


@dataclass(frozen=True)
class Supersedes:
    hides: bool  # otherwise their findings become notes
    whom: "tuple[str | Scope[Any], ...]"  # codes, or scopes for all their rules
    when: Collection[Role]  # of the superseding finding
    of: Collection[Role] = tuple(Role)  # of the superseded ones


def hides(*whom: "str | Scope[Any]", when: Role | None = None) -> Supersedes:
    """Once this rule has found something, those rules aren't run."""
    return Supersedes(True, whom, [when] if when else tuple(Role))


def demotes(*whom: "str | Scope[Any]", when: Role | None = None, of: Role | None = None) -> Supersedes:
    """Beside a finding of this rule that is more than a note, their findings are only notes."""
    return Supersedes(False, whom, [when] if when else set(Role) - {Role.NOTE}, [of] if of else tuple(Role))


def any_finding(*roles: Role) -> Condition:
    """With one of these roles, if any are given."""
    return lambda found: any(not roles or each.role in roles for each in found)


@dataclass(frozen=True)
class Check:
    """One way to find a rule's cause."""

    rule: "Rule[Any]"
    applies_to: Scope[Any]
    find: Callable[[Any], Iterable[Found]]
    unless: Condition | None
    template: str


@dataclass(frozen=True, eq=False)
class Rule(Generic[V]):
    code: str
    rank: int
    supersedes: Sequence[Supersedes]
    link: str
    manual: str
    find: Callable[[V], Iterable[Found]]
    checks: list[Check] = field(default_factory=list)

    def __call__(self, view: V) -> list[Found]:
        return list(self.find(view))

    @property
    def template(self) -> str:
        return f"{self.code.replace('.', '/').replace('-', '_')}.j2"

    def among(self, found: Iterable[Finding]) -> list[Finding]:
        return [each for each in found if each.code == self.code]

    def also(
        self, applies_to: Scope[W], *, unless: Condition | None = None, template: str = ""
    ) -> Callable[[Callable[[W], Iterable[Found]]], Callable[[W], Iterable[Found]]]:
        """Adds another way to find the same cause, usually for another kind of target."""

        def add(find: Callable[[W], Iterable[Found]]) -> Callable[[W], Iterable[Found]]:
            self.checks.append(Check(self, applies_to, find, unless, template or self.template))
            return find

        return add


DECLARED_RULES: dict[str, Rule[Any]] = {}


def rule(
    code: str,
    *,
    applies_to: Scope[V],
    rank: int,
    supersedes: Sequence[Supersedes] = (),
    unless: Condition | None = None,
    link: str = "",
) -> Callable[[Callable[[V], Iterable[Found]]], Rule[V]]:
    """Declares a rule. The first paragraph of the function's docstring is its entry in the manual.

    A rule with `unless` runs after the others, and only if that condition isn't true of their findings.
    `link` names the link of the chain to mark (hpa, pods, nodes or group) where the code's prefix would mislead.
    """

    def declare(find: Callable[[V], Iterable[Found]]) -> Rule[V]:
        if code in DECLARED_RULES:
            raise ValueError(f"The rule {code} is declared twice. Use `also` for a second way to find it.")
        manual = " ".join(cleandoc(find.__doc__ or "").partition("\n\n")[0].split())
        declared = DECLARED_RULES[code] = Rule(code, rank, supersedes, link, manual, find)
        declared.also(applies_to, unless=unless)(find)
        return declared

    return declare
