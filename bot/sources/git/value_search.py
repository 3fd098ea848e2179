"""Which of a chart's values might control a field. Each guess is then proved or dropped by rendering."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bot.sources.git.wanted import Difference, Document, differences
from bot.sources.git.yaml_edit import REMOVED
from playbooks.model import kinds
from playbooks.model.meta import Path
from playbooks.model.steps import value_at

Guess = tuple[Path, Any]
_SECTIONS = {
    kinds.HPA.name: "autoscal hpa horizontal scal",
    kinds.SCALED_OBJECT.name: "keda scaled autoscal",
    kinds.BUDGET.name: "pdb disruption budget",
}
# What charts call a field, besides its own name.
_ALSO_CALLED = {"annotations": "podannotations", "replicas": "replicacount", "averageutilization": "target"}


def guesses(
    values: Document, templates: Sequence[str], target: Document, wanted: Document, difference: Difference
) -> list[Guess]:
    known, field = dict(_everything(values)), difference.path
    # A value may be missing from values.yaml, and then only a template names it.
    named = {tuple(found.split(".")) for text in templates for found in re.findall(r"\.Values\.([\w.]*\w)", text)}
    hints = _hints(target, field, difference.before)
    places = {*known, *named}
    sections = [(), *(path for path, value in known.items() if isinstance(value, dict) and _score(path, hints))]
    said = " ".join(templates)
    places |= {(*path, key) for path in sections for key in field if isinstance(key, str) and f".{key}" in said}
    # A section may be put into the object whole, and then no template names its keys.
    places |= {(*path, field[-1]) for path in sections[1:] if _score(path[-1:], hints)}
    found = [*_same_figure(known, difference), *_passed_through(places, known, target, wanted, field)]
    found += _as_a_flag(known, difference)
    found += _new_figure(places, known, difference, hints)
    ranked = sorted(
        found, key=lambda each: (each[0] not in known and each[0] not in named, -_score(each[0], hints), len(each[0]))
    )
    return [each for at, each in enumerate(ranked) if each not in ranked[:at]]


def _same_figure(known: Mapping[Path, Any], difference: Difference) -> Iterator[Guess]:
    """A value that is the field's present one. For a list's item, any of its figures may switch it on."""
    _, before, after = difference
    is_whole = isinstance(before, dict | list)
    figures = (
        {str(value) for _, value in _everything(before) if re.match(r"\d", str(value))} if is_whole else {str(before)}
    )
    for path, value in known.items():
        if is_whole and value == before:
            yield path, after
        elif not isinstance(value, dict | list | bool) and value is not None and str(value) in figures:
            yield path, str(after) if isinstance(value, str) and isinstance(after, int) else after
            yield from [(path, "")] if after is REMOVED else ()
            yield from [((*path[:-1], "enabled"), False)] if is_whole and (*path[:-1], "enabled") in known else ()


def _passed_through(
    places: Iterable[Path], known: Mapping[Path, Any], target: Document, wanted: Document, field: Path
) -> Iterator[Guess]:
    """A value that is named after the field or a map around it, and is put there as it is."""
    for place in places:
        for depth, key in enumerate(field, 1):
            if isinstance(key, str) and _is_named_after(str(place[-1]).lower(), key.lower()):
                before, after = value_at(target, field[:depth]), value_at(wanted, field[:depth])
                if isinstance(after, list) and not known.get(place):
                    yield place, after
                    continue
                own = (each for each in differences(before, after) if each.path == field[depth:])
                yield from (((*place, *each.path), each.after) for each in own)


def _is_named_after(name: str, key: str) -> bool:
    """Many values end in "annotations", so such a key has to match whole."""
    return name in (key, _ALSO_CALLED[key]) if key in _ALSO_CALLED else name.endswith(key)


def _as_a_flag(known: Mapping[Path, Any], difference: Difference) -> Iterator[Guess]:
    """A map of flags, such as extraArgs."""
    if flag := re.fullmatch(r"--([\w-]+)=(.*)", str(difference.after)):
        maps = (path for path, value in known.items() if isinstance(value, dict) and "arg" in str(path[-1]).lower())
        yield from (((*path, flag[1]), flag[2]) for path in maps)


def _new_figure(
    places: Iterable[Path], known: Mapping[Path, Any], difference: Difference, hints: Mapping[str, int]
) -> Iterator[Guess]:
    """An unset value whose name is like the field's, for a field that the template gives a default."""
    if isinstance(difference.after, int | str):
        unset = (each for each in places if known.get(each) in (None, "") and _score(each[-1:], hints) >= 3)
        yield from ((each, difference.after) for each in unset)


def _hints(target: Document, field: Path, before: Any) -> dict[str, int]:
    """Parts of names that speak for a value, each with its weight."""
    item = next((value_at(target, field[: at + 1]) for at, key in enumerate(field) if isinstance(key, int)), None)
    names = [str(value).lower() for path, value in _everything([item, before]) if path[-1] == "name"]
    hints = dict.fromkeys(_words(str(target["metadata"]["name"])), 1)
    hints |= dict.fromkeys(_SECTIONS.get(target["kind"], "").split(), 1)
    return hints | dict.fromkeys(_words(str(field[-1])), 2) | dict.fromkeys(names, 3)


def _score(path: Path, hints: Mapping[str, int]) -> int:
    text = ".".join(map(str, path)).lower()
    return sum(weight for hint, weight in hints.items() if hint in text)


def _words(name: str) -> list[str]:
    return [each.lower() for each in re.findall(r"[A-Za-z][a-z]{2,}", name)]


def _everything(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    inner = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    for key, each in inner:
        yield (*path, key), each
        yield from _everything(each, (*path, key))
