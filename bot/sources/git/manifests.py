"""A folder of plain manifests, which are edited in place."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from bot.sources.git import yaml_edit
from bot.sources.git.programs import Declined
from bot.sources.git.sources import Texts, attempts, kustomization_in, objects_in, read, yaml_files
from bot.sources.git.wanted import Difference, Document
from playbooks.model.kinds import Ref


class Manifests:
    def __init__(self, folder: Path, ref: Ref) -> None:
        """Only the files that mention the object are parsed, so that another tool's YAML is no obstacle."""
        words = ref.kind.encode(), ref.name.encode()
        self._files = [each for each in yaml_files(folder) if all(map(each.read_bytes().__contains__, words))]
        for file in self._files:
            parents = (each for each in file.parents if each.is_relative_to(folder))
            if inner := next(filter(kustomization_in, parents), None):
                name = inner.relative_to(folder)
                raise Declined(
                    f"{name} is a Kustomize folder, which others may share. Name the overlay that is deployed."
                )

    def render(self, texts: Texts) -> list[Document]:
        return [each for file in self._files for each in objects_in(read(file, texts), file.name)]

    def candidates(self, texts: Texts, target: Document, wanted: Document, difference: Difference) -> Iterator[Texts]:
        return in_place(self._files, texts, target, difference)

    def why_none(self, field: str) -> str:
        return f"No edit of {field} changes that alone: an anchor may share it with other objects."


def in_place(files: Iterable[Path], texts: Texts, target: Document, difference: Difference) -> Iterator[Texts]:
    """Kustomize may add to a name, so a part of it is enough."""
    for file in files:
        with suppress(yaml_edit.NotEditable):
            for number, start, node in yaml_edit.objects(read(file, texts)):
                name = yaml_edit.text_at(node, ("metadata", "name"))
                if yaml_edit.text_at(node, ("kind",)) == target["kind"] and name in target["metadata"]["name"]:
                    path = (*start, *difference.path)
                    yield from attempts(
                        file, texts, partial(yaml_edit.edited, number=number, path=path, value=difference.after)
                    )
