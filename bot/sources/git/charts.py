"""A Helm chart. The value that controls a field is found by trying candidates, so any chart will do."""

import copy
import io
import json
import re
import tarfile
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import ScalarNode

from bot.sources.files.folders import files_under
from bot.sources.git import programs, yaml_edit
from bot.sources.git.programs import Declined
from bot.sources.git.sources import Texts, attempts, loaded, objects_in, read
from bot.sources.git.value_search import guesses
from bot.sources.git.wanted import Difference, Document
from bot.sources.git.yaml_edit import REMOVED
from playbooks.model.lazy import cached_property
from playbooks.model.steps import value_at

_REMOTE_REFERENCE = re.compile(
    rb'"\$(?:ref|dynamicRef|id)"\s*:\s*"(?!#)|"\$schema"\s*:\s*"(?!https?://json-schema\.org/)'
)
# Without a cluster, helm would tell a chart of an old Kubernetes, and of no kinds within an API.
_API_VERSIONS = (
    "--kube-version=1.33.0",
    "--api-versions=autoscaling/v2/HorizontalPodAutoscaler,policy/v1/PodDisruptionBudget,keda.sh/v1alpha1",
)
LARGEST_UNPACKED = 50 * 2**20


@dataclass(frozen=True)
class Values:
    """A values file, or the values inline in an object that a file holds. Without a file they can't be edited."""

    file: Path | None
    number: int = 0  # of the document in that file
    path: tuple[str | int, ...] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def loaded(self, texts: Texts) -> dict[str, Any]:
        if self.file is None:
            return dict(self.fixed)
        found = value_at(loaded(read(self.file, texts), self.file.name), (self.number, *self.path))
        found = next(iter(loaded(found, "the inline values")), None) if isinstance(found, str) and self.path else found
        return found if isinstance(found, dict) else {}

    def edited(self, text: str, path: tuple[str | int, ...], value: Any) -> str:
        roots = yaml_edit.documents(text)
        inline = yaml_edit.node_at(roots[self.number], self.path) if self.path else None
        if not isinstance(inline, ScalarNode) or inline.style != "|":
            return yaml_edit.edited(text, self.number, (*self.path, *path), value)
        start, end = text.index("\n", inline.start_mark.index) + 1, inline.end_mark.index
        inner = textwrap.dedent(text[start:end])
        indent = text[start:end].lstrip("\n").removesuffix(text[start:end].lstrip())
        return text[:start] + textwrap.indent(yaml_edit.edited(inner, 0, path, value), indent) + text[end:]


@dataclass(frozen=True)
class Chart:
    folder: Path
    layers: Sequence[Values]  # in Helm's order
    release: str
    namespace: str
    parameters: Sequence[str] = ()  # as --set takes them

    def render(self, texts: Texts) -> list[Document]:
        with tempfile.TemporaryDirectory() as scratch:
            words = [f"--namespace={self.namespace or 'default'}", *(f"--set={each}" for each in self.parameters)]
            for number, layer in enumerate(self._every_layer):
                (file := Path(scratch, f"{number}.json")).write_text(json.dumps(layer.loaded(texts), default=str))
                words.append(f"--values={file}")
            words += ["--skip-schema-validation"] * self._has_remote_schema
            shown = programs.run(
                "helm", "template", *words, *_API_VERSIONS, "--", self.release, self.folder, folder=Path(scratch)
            )
        return objects_in(shown, "helm's output")

    def candidates(self, texts: Texts, target: Document, wanted: Document, difference: Difference) -> Iterator[Texts]:
        last = next((each for each in reversed(self._every_layer) if each.file), None)
        if last is None or last.file is None:
            return
        merged, own = (
            reduce(_merged, (each.loaded(texts) for each in self._every_layer), self._defaults),
            last.loaded(texts),
        )
        for path, value in guesses(merged, self._templates, target, wanted, difference):
            # Helm replaces a list as a whole, so a file that lacks it must be given all of it.
            start = next((at for at, key in enumerate(path) if isinstance(key, int)), None)
            if start is not None and value_at(own, path[:start]) is None:
                whole = copy.deepcopy(value_at(merged, path[:start]))
                yaml_edit.put(whole, path[start:], value)
                path, value = path[:start], whole
            # Taking a key out is the smaller edit, but a default may then show through.
            values = [REMOVED, None] if value is REMOVED and not isinstance(path[-1], int) else [value]
            yield from attempts(last.file, texts, *(partial(last.edited, path=path, value=each) for each in values))

    def why_none(self, field: str) -> str:
        if self.layers and self.layers[-1].file is None:
            return f"No value in the repository changes {field} alone. Inline values outside it may set that."
        causes = "the chart hard-codes it, " + "a parameter of its deployer sets it, " * bool(self.parameters)
        return f"No value changes {field} and nothing else: {causes}or one value sets several fields."

    @property
    def _every_layer(self) -> Sequence[Values]:
        """The chart's own values are shared by all its releases, so they are edited only where a release has none."""
        return self.layers or [Values(self.folder / "values.yaml")]

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """Its own and its packed subcharts', by path."""
        files: dict[str, bytes] = {}
        for path in files_under(self.folder):
            name = path.relative_to(self.folder).as_posix()
            files |= _unpacked(path.read_bytes(), name) if path.suffix == ".tgz" else {name: path.read_bytes()}
        return files

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        """A subchart's are under its name."""
        defaults: dict[str, Any] = {}
        for name in sorted(self._files, key=lambda each: -each.count("/")):
            if re.fullmatch(r"(charts/[^/]+/)*values\.yaml", name):
                values: Any = next(iter(loaded(self._files[name].decode("utf-8-sig", "replace"), name)), {})
                for keys in product(*(self._aliases.get(key, [key]) for key in name.split("/")[-2::-2])):
                    nested = reduce(lambda inner, key: {key: inner}, keys, values)
                    defaults = _merged(defaults, nested if isinstance(nested, dict) else {})
        return defaults

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        aliases: dict[str, list[str]] = {}
        for each in value_at(loaded(read(self.folder / "Chart.yaml"), "Chart.yaml"), (0, "dependencies")) or ():
            aliases.setdefault(each["name"], []).append(each.get("alias") or each["name"])
        return aliases

    @cached_property
    def _templates(self) -> list[str]:
        return [data.decode(errors="replace") for name, data in self._files.items() if "templates/" in name]

    @cached_property
    def _has_remote_schema(self) -> bool:
        """Helm would fetch what a schema refers to."""
        return any(
            name.endswith("values.schema.json") and _REMOTE_REFERENCE.search(data) for name, data in self._files.items()
        )


def _unpacked(packed: bytes, name: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    size, folder = 0, name.rpartition("/")[0]
    try:
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            for member in archive:
                if (size := size + member.size) > LARGEST_UNPACKED:
                    raise Declined(f"{name} unpacks to more than {LARGEST_UNPACKED // 2**20} MiB.")
                if member.isfile() and (file := archive.extractfile(member)):
                    path = f"{folder}/{member.name}"
                    files |= _unpacked(file.read(), path) if path.endswith(".tgz") else {path: file.read()}
    except (tarfile.TarError, EOFError):
        raise Declined(f"{name} is not a packed chart.") from None
    return files


def _merged(base: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    both = {
        key: _merged(base[key], value)
        for key, value in more.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | more | both
