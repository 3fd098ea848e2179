"""Label selectors, in their structured and their text form."""

import re
from collections.abc import Iterable, Mapping
from operator import ge, gt, itemgetter, le, lt
from typing import Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")
_COMPARISONS = {"Gt": (">", gt), "Lt": ("<", lt), "Gte": (">=", ge), "Lte": ("<=", le)}
_TERM = re.compile(r"(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([\w\s.,-]*)\))?")


class Requirement(Struct, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        if self.operator in _COMPARISONS:  # node affinity and NodePools only
            pair = (labels.get(self.key, ""), *self.values)
            if len(pair) != 2 or not all(re.fullmatch(r"[+-]?\d{1,19}", each) for each in pair):
                return False
            return bool(_COMPARISONS[self.operator][1](int(pair[0]), int(pair[1])))
        return (self.key in labels) == (self.operator == "Exists")

    def __str__(self) -> str:
        if self.operator in ("In", "NotIn"):
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        if self.operator in _COMPARISONS:
            return f"{self.key}{_COMPARISONS[self.operator][0]}{','.join(self.values)}"
        return self.key if self.operator == "Exists" else f"!{self.key}"


class Selector(Struct, frozen=True, rename="camel"):
    """An empty selector matches everything."""

    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Selector":
        labels: dict[str, str] = {}
        expressions = []
        for term in re.split(r",(?![^(]*\))", text):
            match = _TERM.fullmatch(term.strip())
            if not match:
                raise ValueError(f"{text[:80]!r} is not a label selector")
            negated, key, comparison, value, membership, members = match.groups()
            if membership:
                values = tuple(member.strip() for member in members.split(","))
                expressions.append(Requirement(key, "In" if membership == "in" else "NotIn", values))
            elif not comparison:
                expressions.append(Requirement(key, "DoesNotExist" if negated else "Exists"))
            elif comparison == "!=":
                expressions.append(Requirement(key, "NotIn", (value,)))
            else:
                labels[key] = value
        return cls(labels, tuple(expressions))

    def matches(self, labels: Mapping[str, str]) -> bool:
        if not self.match_labels.items() <= labels.items():
            return False
        return not self.match_expressions or all(each.matches(labels) for each in self.match_expressions)

    def __str__(self) -> str:
        terms = [f"{key}={value}" for key, value in sorted(self.match_labels.items())]
        return ",".join([*terms, *map(str, self.match_expressions)])


EVERYTHING = Selector()


class SelectorIndex(Generic[T]):
    """Things that have selectors, found by the labels that those select, without trying each in turn."""

    def __init__(self, things: Iterable[tuple[Selector | None, T]]) -> None:
        self._by_keys: dict[tuple[str, ...], dict[tuple[str | None, ...], list[tuple[int, Selector, T]]]] = {}
        for at, (selector, thing) in enumerate(things):
            if selector is not None:
                by_values = self._by_keys.setdefault(tuple(selector.match_labels), {})
                by_values.setdefault(tuple(selector.match_labels.values()), []).append((at, selector, thing))

    def selecting(self, labels: Mapping[str, str]) -> list[T]:
        """In the order in which they were given."""
        found = [
            e for keys, by_values in self._by_keys.items() for e in by_values.get(tuple(map(labels.get, keys)), ())
        ]
        return [thing for _, selector, thing in sorted(found, key=itemgetter(0)) if selector.matches(labels)]
