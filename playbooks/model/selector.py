"""Label selectors, in their structured and their text form."""

import re
from collections.abc import Mapping
from operator import ge, gt, le, lt

from msgspec import Struct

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
