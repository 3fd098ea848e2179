"""A Kustomize overlay. Only its own files are edited, since others may share its bases."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product, repeat
from pathlib import Path
from typing import Any

from bot.sources.git import programs, yaml_edit
from bot.sources.git.manifests import in_place
from bot.sources.git.programs import Declined
from bot.sources.git.sources import Texts, attempts, kustomization_in, loaded, objects_in, read, yaml_files
from bot.sources.git.wanted import Difference, Document, differences
from bot.sources.git.yaml_edit import REMOVED
from playbooks.model.secrets import redact
from playbooks.model.steps import Change, pointer_to, value_at

_OF_PLUG_INS = ("generators", "transformers", "validators")
_OF_PATHS = ("resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge", *_OF_PLUG_INS)
_REMOTE_FILE = re.compile(r"(?:^|[\s=\"'])https?://")
_OF_FILES = ("path", "paths", "files", "envs", "env", "targetFilePath")
MOST_FOLDERS = 200


class Overlay:
    def __init__(self, folder: Path, kustomization: Path, within: Path | None) -> None:
        """Nothing outside `within` is read."""
        self._folder, self._kustomization, self._within = folder, kustomization, within
        self.folders: set[Path] = set()
        self._follow(kustomization)
        others = [each for each in self.folders if each != folder and each.is_relative_to(folder)]
        self.own_files = [each for each in yaml_files(folder) if not any(map(each.is_relative_to, others))]

    def render(self, texts: Texts) -> list[Document]:
        root = Path(os.path.commonpath(self.folders))
        with tempfile.TemporaryDirectory() as copy:
            for folder in self.folders:
                shutil.copytree(
                    folder, copy / folder.relative_to(root), dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git")
                )
            for file, text in texts.items():
                (copy / file.relative_to(root)).write_text(text, encoding="utf-8")
            has_kubectl_only = shutil.which("kubectl") and not shutil.which("kustomize")
            command = ("kubectl", "kustomize") if has_kubectl_only else ("kustomize", "build")
            return objects_in(
                programs.run(*command, ".", folder=copy / self._folder.relative_to(root)), "kustomize's output"
            )

    def candidates(self, texts: Texts, target: Document, wanted: Document, difference: Difference) -> Iterator[Texts]:
        path, before, after = difference
        if before is not None:
            yield from in_place(self.own_files, texts, target, difference)
        if isinstance(before, int | str) and isinstance(after, int | str):  # in a patch, or under `replicas`
            for file in self.own_files:
                places = re.finditer(rf"(?<=: )([\"']?){re.escape(str(before))}\1(?![\w.%])", read(file, texts))
                yield from attempts(file, texts, *(partial(_with_value, at=each, value=after) for each in places))
        yield from in_place(self.own_files, texts, target, difference) if before is None else ()
        settings = settings_in(self._kustomization, texts)
        # The older list is applied after the newer. A map that the overlay's labels make isn't there yet for a patch.
        keys = ["patches", *["patchesJson6902"] * ("patchesJson6902" in settings)]
        with_parent = [{"op": "add", "path": pointer_to(path[:-1]), "value": {path[-1]: after}}]
        patches = [_operations(target, wanted), *[with_parent] * (before is None)]
        group, _, version = str(target.get("apiVersion")).rpartition("/")
        for operations, key, name in product(patches, keys, self._names_of(target["metadata"]["name"])):
            named = ({} if key == "patches" else {"group": group, "version": version}) | {"kind": target["kind"]}
            entry = {"target": named | {"name": name}, "patch": yaml_edit.block(operations, 0)}
            edit = partial(yaml_edit.edited, number=0, path=(key, len(settings.get(key) or ())), value=entry)
            yield from attempts(self._kustomization, texts, edit)

    def why_none(self, field: str) -> str:
        return f"No edit of the overlay changes {field} alone: a later patch or replacement may set it."

    def _names_of(self, rendered: str) -> list[str]:
        """The overlay's own prefix and suffix are added after its patches."""
        settings = settings_in(self._kustomization, {})
        own = rendered.removeprefix(str(settings.get("namePrefix", ""))).removesuffix(
            str(settings.get("nameSuffix", ""))
        )
        return list(dict.fromkeys([own, rendered]))

    def _follow(self, kustomization: Path) -> None:
        folder, settings = kustomization.parent, settings_in(kustomization, {})
        self.folders.add(folder)
        if len(self.folders) > MOST_FOLDERS:
            raise Declined(f"The overlay has more than {MOST_FOLDERS} bases.")
        _refuse_remote_files(settings)
        for key, entry in [(own, str(each)) for own in _OF_PATHS for each in settings.get(own) or ()]:
            path = None if "\n" in entry else (folder / entry).resolve()
            if path and not (path.exists() and path.is_relative_to(self._within or path.anchor)):
                raise _outside(entry)
            if key in _OF_PLUG_INS and (path is None or path.is_file()):
                _refuse_remote_files(loaded(read(path) if path else entry, entry[:60]))
            if path and path.is_dir() and path not in self.folders and (inner := kustomization_in(path)):
                self._follow(inner)
                for file in yaml_files(path) if key in _OF_PLUG_INS else ():
                    _refuse_remote_files(loaded(read(file), file.name))


def settings_in(kustomization: Path, texts: Texts) -> Document:
    return next((each for each in loaded(read(kustomization, texts), kustomization.name) if isinstance(each, dict)), {})


def _outside(entry: str) -> Declined:
    return Declined(f"The overlay names {redact(entry)[:120]}, which isn't in the repository. Nothing else is fetched.")


def _refuse_remote_files(settings: Any, key: object = "") -> None:
    """Kustomize would fetch any file that is given as a URL."""
    if isinstance(settings, str) and key in _OF_FILES and _REMOTE_FILE.search(settings):
        raise _outside(settings)
    inner = (
        settings.items()
        if isinstance(settings, dict)
        else zip(repeat(key), settings if isinstance(settings, list) else ())
    )
    for own_key, value in inner:
        _refuse_remote_files(value, own_key)


def _with_value(text: str, at: re.Match[str], value: object) -> str:
    return f"{text[: at.start()]}{at[1]}{value}{at[1]}{text[at.end() :]}"


def _operations(target: Document, wanted: Document) -> list[dict[str, Any]]:
    """A JSON patch for all that differs."""
    operations: list[dict[str, Any]] = []
    for path, before, after in differences(target, wanted):
        start = path if after is REMOVED else Change.setting(target, path, after).path
        operation = {
            "op": "add" if before is None else "replace",
            "path": pointer_to(start),
            "value": value_at(wanted, start),
        }
        operation = {"op": "remove", "path": pointer_to(path)} if after is REMOVED else operation
        operations += [operation] * (operation not in operations)
    return operations
