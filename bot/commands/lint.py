"""`lint`: the faults in manifests, each with its file and line."""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bot.commands.lint_overlays import Kustomized
from bot.errors import BadInput
from bot.sources.files.documents import LARGEST, read_documents
from bot.sources.files.parsing import unwrapped
from bot.sources.files.source import FileSource, objects_of
from bot.sources.git import yaml_edit
from playbooks import wording
from playbooks.digest.linting import lint
from playbooks.model import kinds
from playbooks.model.hpa import HpaDefaults
from playbooks.model.report import Finding, Role
from playbooks.model.world import World

Key = tuple[str, str, str]  # an object's kind, namespace and name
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
    kustomized = Kustomized(paths, pass_over)
    for overlay, documents in kustomized.rendered.items():
        with tempfile.NamedTemporaryFile("w", suffix=".json") as output:
            json.dump(documents, output, default=str)
            output.flush()
            for finding in _findings([output.name], namespace, pass_over):
                yield _fault(finding, *_written_at(finding, kustomized.files_of(overlay)), is_sure=True)
    for group in _deployed_together([each for each in files if kustomized.is_plain(Path(each))], namespace):
        for finding in _findings(list(dict.fromkeys(group.values())), namespace, pass_over):
            ref = finding.subject
            file = group[ref.kind, ref.namespace, ref.name]
            may_be_unread = bool(unusable) and finding.code == "hpa.target-missing"
            is_sure = not may_be_unread and not kustomized.may_change(Path(file))
            yield _fault(finding, *_written_at(finding, [file]), is_sure=is_sure)


def _findings(files: Sequence[str], namespace: str, pass_over: Callable[[str], None]) -> list[Finding]:
    source = FileSource(files, namespace)
    for line in source.passed_over:
        pass_over(line)
    documents = [each for file in files for each in _objects(file, namespace)]
    return lint(World("", datetime.now(UTC), source, HpaDefaults()), documents)


def _fault(finding: Finding, file: str, line: int, *, is_sure: bool) -> Fault:
    severity = "error" if is_sure and finding.role is Role.HOLDS else "warning"
    return Fault(finding.code, severity, file, line, str(finding.subject), finding.summary)


def _deployed_together(files: Sequence[str], namespace: str) -> list[dict[Key, str]]:
    """Each object's file. Folders that repeat an object are environments, and so are the files of one folder."""
    keys = {file: [_key(each) for each in _objects(file, namespace)] for file in files}
    in_folder = Counter((Path(file).parent, key) for file in files for key in set(keys[file]))
    units: dict[Path, dict[Key, str]] = defaultdict(dict)
    for file in files:
        has_repeats = any(in_folder[Path(file).parent, key] > 1 for key in keys[file])
        units[Path(file) if has_repeats else Path(file).parent] |= dict.fromkeys(keys[file], file)
    counts = Counter(key for own in units.values() for key in own)
    apart = [own for own in units.values() if any(counts[key] > 1 for key in own)]
    shared = {key: file for own in units.values() if own not in apart for key, file in own.items()}
    return [shared | own for own in apart] or [shared] * bool(shared)


def _key(document: dict[str, Any]) -> Key:
    return document["kind"], document["metadata"]["namespace"], document["metadata"]["name"]


def _objects(file: str, namespace: str) -> list[dict[str, Any]]:
    found = []
    for each in (item for _, document in read_documents([file]) for item in objects_of(document)):
        metadata, kind = each.get("metadata"), kinds.KINDS.get(str(each.get("kind")))
        if isinstance(metadata, dict) and isinstance(metadata.get("name"), str) and isinstance(each.get("kind"), str):
            home = "" if kind and not kind.is_namespaced else str(metadata.get("namespace") or namespace)
            found.append(each | {"metadata": metadata | {"namespace": home}})
    return found


def _written_at(finding: Finding, files: Sequence[str]) -> tuple[str, int]:
    """Where the most of its field's path is written. Kustomize may have added to the object's name."""
    ref, path, places = finding.subject, finding.facts["at"], []
    for file in files:
        data = Path(file).expanduser().read_bytes()
        with suppress(yaml_edit.NotEditable):
            for _, _, node in yaml_edit.objects(unwrapped(data.decode(json.detect_encoding(data), "replace"))):
                name, home = (yaml_edit.text_at(node, ("metadata", key)) for key in ("name", "namespace"))
                if yaml_edit.text_at(node, ("kind",)) == ref.kind and name in ref.name:
                    depth = sum(yaml_edit.node_at(node, path[: at + 1]) is not None for at in range(len(path)))
                    places.append(
                        ((len(name), home in ("", ref.namespace), depth), file, yaml_edit.line_of(node, path))
                    )
    return max(places, key=lambda each: each[0])[1:] if places else (files[0], 1)
