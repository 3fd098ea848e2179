"""Finds the edit of a source whose rendering differs by exactly a fix."""

import difflib
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import Any

from bot.sources.git.charts import Chart, Values
from bot.sources.git.manifests import Manifests
from bot.sources.git.overlays import Overlay
from bot.sources.git.programs import Declined, ProgramFailed
from bot.sources.git.sources import Source, Texts, Unparsable, kustomization_in, read
from bot.sources.git.wanted import Document, differences, is_the_object, spelled, with_patch
from playbooks.model import kinds
from playbooks.model.fix import Fix
from playbooks.model.kinds import Ref
from playbooks.model.steps import Patch

MOST_RENDERS, MOST_SECONDS = 80, 90
Key = tuple[str, int]  # an object's kind and its place among those, since a name may be random
Rendered = dict[Key, Document]


@dataclass(frozen=True)
class FileEdit:
    file: Path
    before: str  # as the file has it, with its own line ends
    after: str

    def diff(self, name: str, context: int = 3) -> str:
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", each) for each in (self.before, self.after))
        lines = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context)
        return "".join(each if each.endswith("\n") else f"{each}\n\\ No newline at end of file\n" for each in lines)


def patches_of(fix: Fix) -> list[Patch]:
    patches = [
        step for step in fix.steps if isinstance(step, Patch) and step.ref.kind not in (kinds.POD.name, kinds.NODE.name)
    ]
    if len(patches) < len(fix.steps):
        raise Declined(f"{fix.kind} doesn't change an object that has a manifest. {fix.reverted_by}".strip())
    return patches


def source_in(
    folder: Path,
    ref: Ref,
    layers: Sequence[Values],
    releases: Sequence[str],
    within: Path | None = None,
    parameters: Sequence[str] = (),
) -> Source:
    """`releases` are the names that the release may have, the likeliest first."""
    if not folder.is_dir():
        raise Declined(f"{folder.relative_to(within) if within else folder} is not a folder.")
    if (folder / "Chart.yaml").is_file():
        guessed = ["-".join(ref.name.split("-")[:count]) for count in range(1, ref.name.count("-") + 2)]
        charts = [
            Chart(folder, layers, name, ref.namespace, parameters) for name in dict.fromkeys([*releases, *guessed])
        ]
        return next((each for each in charts if any(is_the_object(e, ref) for e in each.render({}))), charts[0])
    if any(each.file for each in layers):
        raise Declined(f"{folder.name} has no Chart.yaml, so it takes no values.")
    kustomization = kustomization_in(folder)
    return Overlay(folder, kustomization, within) if kustomization else Manifests(folder, ref)


def edits_for(source: Source, patches: Sequence[Patch]) -> list[FileEdit]:
    search = _Search(source)
    goal = dict(search.now)
    for patch in patches:
        keys = [key for key, each in goal.items() if is_the_object(each, patch.ref)]
        if len(keys) != 1:
            count = "no" if not keys else "more than one"
            raise Declined(f"That source renders {count} {patch.ref.kind} named {patch.ref.path}.")
        goal[keys[0]] = with_patch(goal[keys[0]], patch)
    return [_as_written(file, text) for file, text in search.reach(goal).items()]


class _Search:
    def __init__(self, source: Source) -> None:
        self._source, self._renders, self._deadline = source, 0, time.monotonic() + MOST_SECONDS
        self._texts: Texts = {}
        self.now = self._first = self._render({})
        self._noise: set[tuple[Any, ...]] = set()
        self._learn_noise()

    def reach(self, goal: Rendered) -> Texts:
        """One difference at a time. An edit counts if it leaves fewer of them, and makes no new one."""
        while missing := self._apart(self.now, goal):
            key, *path = next(iter(missing))
            if not self._step(goal, missing):
                raise Declined(self._source.why_none(f"{spelled(tuple(path))} of the {key[0]}"))
        return self._texts

    def _step(self, goal: Rendered, missing: Mapping[tuple[Any, ...], Any]) -> bool:
        """Each difference's likeliest edits come first, since one value may make several of them."""
        candidates = [
            zip(repeat(place), self._source.candidates(self._texts, self.now[place[0]], goal[place[0]], each))
            for place, each in missing.items()
        ]
        for place, texts in filter(None, chain.from_iterable(zip_longest(*candidates))):
            with suppress(ProgramFailed, Unparsable):
                left = self._apart(rendered := self._render(texts), goal)
                if place not in left and not left.keys() <= missing.keys():
                    self._learn_noise()  # a time in a template may have ticked on
                    left = self._apart(rendered, goal)
                if left.keys() < missing.keys():
                    self._texts, self.now = texts, rendered
                    return True
        return False

    def _learn_noise(self) -> None:
        """What differs between two renderings of the same source is no difference."""
        self._noise |= self._apart(self._first, self._render({})).keys()

    def _apart(self, one: Rendered, other: Rendered) -> dict[tuple[Any, ...], Any]:
        found = (((key, *each.path), each) for key in one | other for each in differences(one.get(key), other.get(key)))
        return {place: each for place, each in found if place not in self._noise}

    def _render(self, texts: Texts) -> Rendered:
        self._renders += 1
        if self._renders > MOST_RENDERS or time.monotonic() > self._deadline:
            raise Declined(f"No edit that gives exactly this fix was found in {self._renders - 1} renderings.")
        seen, rendered = Counter[str](), {}
        for each in self._source.render(texts):
            seen[kind := str(each.get("kind"))] += 1
            rendered[kind, seen[kind]] = each
        return rendered


def _as_written(file: Path, text: str) -> FileEdit:
    """With the file's own line ends and byte order mark."""
    before = file.read_bytes().decode()
    old, new = (each.splitlines(keepends=True) for each in (read(file), text))
    written, end = before.removeprefix("\ufeff").splitlines(keepends=True), "\r\n" if "\r\n" in before else "\n"
    lines = []
    for what, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lines += (
            written[start:stop] if what == "equal" else [each.replace("\n", end) for each in new[new_start:new_stop]]
        )
    return FileEdit(file, before, "\ufeff" * before.startswith("\ufeff") + "".join(lines))
