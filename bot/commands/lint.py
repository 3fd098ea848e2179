"""`lint`: the faults in manifests, each with its file and line."""

import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bot.errors import BadInput
from bot.sources.files.documents import LARGEST, read_documents
from bot.sources.files.folders import files_under
from bot.sources.files.parsing import unwrapped
from bot.sources.files.source import FileSource, objects_of
from bot.sources.git import yaml_edit
from bot.sources.git.sources import KUSTOMIZATIONS
from playbooks import wording
from playbooks.digest.linting import lint
from playbooks.model import kinds
from playbooks.model.hpa import HpaDefaults
from playbooks.model.report import Finding, Role
from playbooks.model.world import World

STANDARD_INPUT = "standard input"


@dataclass(frozen=True)
class Fault:
    code: str
    severity: str
    file: str
    line: int
    subject: str
    summary: str


def faults_in(paths: Sequence[str], namespace: str, pass_over: Callable[[str], None]) -> list[Fault]:
    """Objects without a namespace are taken to be in `namespace`."""
    with tempfile.TemporaryDirectory() as scratch:
        piped = Path(scratch, STANDARD_INPUT)
        piped.write_bytes(sys.stdin.buffer.read(LARGEST) if "-" in paths else b"")
        files = [str(piped) if each == "-" else each for each in paths]
        try:
            faults = list(_faults(files, namespace, pass_over))
        except BadInput as problem:
            raise BadInput(str(problem).replace(f"{scratch}/", "")) from None
    named = dict.fromkeys(replace(each, file="-") if each.file == str(piped) else each for each in faults)
    return sorted(named, key=lambda each: (each.file, each.line))


def _faults(paths: Sequence[str], namespace: str, pass_over: Callable[[str], None]) -> Iterator[Fault]:
    for chart in (
        Path(each) for each in paths if Path(each, "Chart.yaml").is_file() or Path(each).name == "Chart.yaml"
    ):
        folder = chart if chart.is_dir() else chart.parent
        command = wording.shell("helm", "template", str(folder))
        raise BadInput(f"{folder} is an unrendered chart. Render it: {command} | scalewhy lint -")
    unusable: list[str] = []
    files = dict.fromkeys(file for file, _ in read_documents(paths, unusable))
    for line in unusable:
        pass_over(line)
    overlays = _overlays(paths)
    patches = {file for file in files if any(_is_a_patch(Path(file), each) for each in overlays)}
    for file in sorted(patches):
        pass_over(f"{file} is a Kustomize patch. To check its effect: kustomize build FOLDER | scalewhy lint -")
    patched = " ".join(each.read_text(errors="replace") for each in (*overlays, *map(Path, patches)))
    for group in _deployed_together([each for each in files if each not in patches], namespace):
        source = FileSource(dict.fromkeys(group.values()), namespace)
        for line in source.passed_over:
            pass_over(line)
        documents = [each for file in dict.fromkeys(group.values()) for each in _objects(file, namespace)]
        for finding in lint(World("", datetime.now(UTC), source, HpaDefaults()), documents):
            ref = finding.subject
            is_sure = finding.role is Role.HOLDS and not re.search(
                rf"name: \W?{re.escape(ref.name)}\W?$", patched, re.MULTILINE
            )
            file = group[ref.kind, ref.namespace, ref.name]
            yield Fault(
                finding.code, "error" if is_sure else "warning", file, _line(file, finding), str(ref), finding.summary
            )


def _deployed_together(files: Sequence[str], namespace: str) -> list[dict[tuple[str, str, str], str]]:
    """Each object's file. Folders that repeat an object are environments, and are judged one by one."""
    by_folder: dict[Path, dict[tuple[str, str, str], str]] = defaultdict(dict)
    for file in files:
        for each in _objects(file, namespace):
            key = each["kind"], each["metadata"]["namespace"], each["metadata"]["name"]
            by_folder[Path(file).parent][key] = file
    counts = Counter(key for own in by_folder.values() for key in own)
    apart = [own for own in by_folder.values() if any(counts[key] > 1 for key in own)]
    shared = {key: file for own in by_folder.values() if own not in apart for key, file in own.items()}
    return [shared | own for own in apart] or [shared] * bool(shared)


def _objects(file: str, namespace: str) -> list[dict[str, Any]]:
    found = []
    for each in (item for _, document in read_documents([file]) for item in objects_of(document)):
        metadata, kind = each.get("metadata"), kinds.KINDS.get(str(each.get("kind")))
        if isinstance(metadata, dict) and isinstance(metadata.get("name"), str) and isinstance(each.get("kind"), str):
            home = "" if kind and not kind.is_namespaced else str(metadata.get("namespace") or namespace)
            found.append(each | {"metadata": metadata | {"namespace": home}})
    return found


def _overlays(paths: Sequence[str]) -> list[Path]:
    folders = {Path(each) if Path(each).is_dir() else Path(each).parent for each in paths}
    below = [
        file for each in paths if Path(each).is_dir() for file in files_under(Path(each)) if file.name in KUSTOMIZATIONS
    ]
    return list({*below, *(file for each in folders for name in KUSTOMIZATIONS if (file := each / name).is_file())})


def _is_a_patch(file: Path, kustomization: Path) -> bool:
    with suppress(yaml_edit.NotEditable):
        for root in yaml_edit.documents(kustomization.read_text(errors="replace")):
            entries = (
                e
                for key in ("patches", "patchesStrategicMerge")
                if (found := yaml_edit.node_at(root, (key,)))
                for e in found.value
            )
            names = (yaml_edit.text_at(each, ()) or yaml_edit.text_at(each, ("path",)) for each in entries)
            return any("\n" not in name and (kustomization.parent / name).resolve() == file.resolve() for name in names)
    return False


def _line(file: str, finding: Finding) -> int:
    data, ref = Path(file).expanduser().read_bytes(), finding.subject
    with suppress(yaml_edit.NotEditable):
        for _, _, node in yaml_edit.objects(unwrapped(data.decode(json.detect_encoding(data), "replace"))):
            kind, name, home = (
                yaml_edit.text_at(node, e) for e in (("kind",), ("metadata", "name"), ("metadata", "namespace"))
            )
            if (kind, name) == (ref.kind, ref.name) and home in ("", ref.namespace):
                return yaml_edit.line_of(node, finding.facts["at"])
    return 1
