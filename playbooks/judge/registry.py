"""Every rule, and the order in which those of a scope run."""

from functools import cache
from graphlib import TopologicalSorter
from typing import Any

from playbooks import rules
from playbooks.model.modules import load_all
from playbooks.rules.declaration import DECLARED_RULES, Check, Rule
from playbooks.rules.scopes import Scope

load_all(rules)
RULES = dict(sorted(DECLARED_RULES.items(), key=lambda item: (item[1].rank, item[0])))
CODES = tuple(RULES)


@cache
def codes_of(whom: tuple[str | Scope[Any], ...]) -> frozenset[str]:
    """Raises KeyError for a code that no rule has."""
    named = {RULES[each].code for each in whom if isinstance(each, str)}
    return frozenset(named | {check.rule.code for each in whom if isinstance(each, Scope) for check in _checks(each)})


@cache
def checks_in_order(scope: Scope[Any]) -> list[Check]:
    """A rule runs after those that may hide it, and one with `unless` after all those without."""
    checks = _checks(scope)
    hiders = {
        check.rule.code: [each.code for each in RULES.values() if _may_hide(each, check.rule)] for check in checks
    }
    order = list(TopologicalSorter(hiders).static_order())
    first = sorted((each for each in checks if not each.unless), key=lambda each: order.index(each.rule.code))
    return [*first, *(each for each in checks if each.unless)]


def _checks(scope: Scope[Any]) -> list[Check]:
    return [check for each in RULES.values() for check in each.checks if check.applies_to.names & scope.names]


def _may_hide(hider: Rule[Any], other: Rule[Any]) -> bool:
    return hider is not other and any(each.hides and other.code in codes_of(each.whom) for each in hider.supersedes)
