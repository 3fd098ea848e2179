"""The Kustomize folders among lint's paths. What counts there is what each overlay renders."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.sources.git.overlays import Overlay, settings_in
from bot.sources.git.programs import Declined
from bot.sources.git.sources import KUSTOMIZATIONS, kustomization_in, yaml_files
from bot.sources.git.wanted import Document

# A kustomization with no other keys leaves what lint looks at as it is written.
_HARMLESS = {"apiVersion", "kind", "resources", "images", "commonAnnotations", "configMapGenerator", "secretGenerator"}


class Kustomized:
    def __init__(self, paths: Sequence[str], pass_over: Callable[[str], None]) -> None:
        folders = [Path(each).expanduser().resolve() for each in paths if Path(each).expanduser().is_dir()]
        below = sorted({file for each in folders for file in yaml_files(each) if file.name in KUSTOMIZATIONS})
        beside = (kustomization_in(Path(each).resolve().parent) for each in paths if Path(each).is_file())
        self._unrendered = set(filter(None, beside))
        self.rendered: dict[Overlay, list[Document]] = {}
        overlays = {}
        for file in below:
            try:
                overlays[file] = Overlay(file.parent, file, None)
            except Declined as refusal:
                self._give_up(file, refusal, pass_over)
        bases = {folder for file, each in overlays.items() for folder in each.folders - {file.parent}}
        for file in (each for each in overlays if each.parent not in bases):
            try:
                self.rendered[overlays[file]] = overlays[file].render({})
            except Declined as refusal:
                self._give_up(file, refusal, pass_over)

    def files_of(self, overlay: Overlay) -> list[str]:
        """Its own first."""
        files = [*overlay.own_files, *(file for folder in sorted(overlay.folders) for file in yaml_files(folder))]
        return [
            os.path.relpath(each) if each.is_relative_to(Path.cwd()) else str(each) for each in dict.fromkeys(files)
        ]

    def is_plain(self, file: Path) -> bool:
        """Neither rendered nor a patch, which is only a part of an object."""
        path = file.expanduser().resolve()
        is_rendered = any(path.is_relative_to(folder) for each in self.rendered for folder in each.folders)
        return not is_rendered and not any(_is_a_patch(path, each) for each in self._unrendered)

    def may_change(self, file: Path) -> bool:
        """Whether a kustomization that wasn't rendered may make something else of it."""
        is_kustomized = any(map(kustomization_in, file.resolve().parents))
        return is_kustomized and not all(_is_harmless(settings_in(each, {})) for each in self._unrendered)

    def _give_up(self, file: Path, refusal: Declined, pass_over: Callable[[str], None]) -> None:
        self._unrendered.add(file)
        if not _is_harmless(settings_in(file, {})):
            pass_over(f"{file.parent} can't be rendered, so faults in its files are only warnings. {refusal}")


def _is_harmless(settings: Document) -> bool:
    return settings.keys() <= _HARMLESS and all(
        str(each).endswith((".yaml", ".yml")) for each in settings.get("resources") or ()
    )


def _is_a_patch(file: Path, kustomization: Path) -> bool:
    entries = (
        each for key in ("patches", "patchesStrategicMerge") for each in settings_in(kustomization, {}).get(key) or ()
    )
    names = (each.get("path", "") if isinstance(each, dict) else str(each) for each in entries)
    return any("\n" not in name and (kustomization.parent / name).resolve() == file for name in names)
