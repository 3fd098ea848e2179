"""What renders an object: a folder of manifests, a Kustomize overlay or a chart. Each works in a copy of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, Protocol

from bot import yaml_text
from bot.sources.files.folders import files_under
from bot.sources.git.programs import Declined
from bot.sources.git.wanted import Difference, Document
from bot.sources.git.yaml_edit import NotEditable

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
SUFFIXES = (".yaml", ".yml", ".json")
LARGEST_SOURCE = 5 * 2**20  # of one file
Texts = Mapping[Path, str]  # files as they would be, with plain line ends and no byte order mark


class Unparsable(Declined):
    pass


class Source(Protocol):
    def render(self, texts: Texts) -> list[Document]: ...

    def candidates(self, texts: Texts, target: Document, wanted: Document, difference: Difference) -> Iterator[Texts]:
        """Edits that might make this difference, the likeliest first."""

    def why_none(self, field: str) -> str: ...


def read(path: Path, texts: Texts = MappingProxyType({})) -> str:
    if path in texts:
        return texts[path]
    try:
        if path.stat().st_size > LARGEST_SOURCE:
            raise Declined(f"{path.name} is larger than {LARGEST_SOURCE // 2**20} MiB.")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise Declined(f"{path.name} can't be read: {getattr(error, 'strerror', None) or 'it is not UTF-8'}.") from None


def loaded(text: str, name: str) -> list[Any]:
    try:
        return [each for each in yaml_text.load_all(text) if each is not None]
    except yaml_text.UNREADABLE as error:
        raise Unparsable(f"{name}: {yaml_text.describe(error, text.encode())}") from None


def objects_in(text: str, name: str) -> list[Document]:
    documents = [each for each in loaded(text, name) if isinstance(each, dict) and "kind" in each]
    lists = (each.get("items") if str(each["kind"]).endswith("List") else None for each in documents)
    return [
        item for each, items in zip(documents, lists, strict=True) for item in items or [each] if isinstance(item, dict)
    ]


def yaml_files(folder: Path) -> list[Path]:
    return [each for each in files_under(folder) if each.suffix in SUFFIXES or each.name in KUSTOMIZATIONS]


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATIONS if (folder / name).is_file()), None)


def attempts(file: Path, texts: Texts, *edits: Callable[[str], str]) -> Iterator[Texts]:
    for edit in edits:
        with suppress(NotEditable, LookupError, TypeError):
            if (new := edit(old := read(file, texts))) != old:
                yield {**texts, file: new}
