"""`make docs`: writes docs/findings.md and docs/fixes.md."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from playbooks.api import FINDING_CODES, FIX_KINDS
from tests.manual.descriptions import ROOT, Undescribed, of_code, of_kind, template_path


@dataclass(frozen=True)
class Section:
    title: str
    families: tuple[str, ...]
    background: str


FINDING_SECTIONS = (
    Section("HPAs", ("hpa",), "[replicas](replicas.md)"),
    Section("KEDA", ("keda",), "[replicas](replicas.md)"),
    Section("Workloads", ("workload",), "[replicas](replicas.md)"),
    Section("Which pods go", ("pods",), "[the order of removal](nodes.md#which-pods-go)"),
    Section("Nodes", ("node",), "[why a node stays](nodes.md#why-a-node-stays)"),
    Section("Autoscalers", ("autoscaler",), "[why a node stays](nodes.md#why-a-node-stays)"),
    Section("Karpenter", ("karpenter",), "[nodes under Karpenter](nodes.md#under-karpenter-or-eks-auto-mode)"),
    Section("Auto Scaling groups", ("asg",), "[why a group doesn't shrink](groups.md#why-a-group-doesnt-shrink)"),
    Section("Launches", ("launch",), "[why instances don't come up](groups.md#why-instances-dont-come-up)"),
    Section("Advice", ("advice",), ""),
)
FIX_SECTIONS = (
    Section("HPAs and KEDA", ("hpa", "keda"), "[predictions, and objects that Git manages](replicas.md#fixes)"),
    Section("Workloads and pods", ("workload", "pod"), "[the order of removal](nodes.md#which-pods-go)"),
    Section("Nodes and their autoscaler", ("node", "autoscaler"), "[fixes for nodes](nodes.md#fixes)"),
    Section("Auto Scaling groups", ("asg",), "[timers](groups.md#fixes) and [safety rules](groups.md#safety-rules)"),
)
FINDINGS_HEAD = """\
# Findings

Every built-in code that an answer can give. Scripts and mutes may rely on them: none is renamed or removed.

`make docs` generates this page. Each code links to its template, whose opening comment is the text to edit."""
FIXES_HEAD = """\
# Fixes

Every kind of change that the bot can propose. Approval rules may rely on these names: none is renamed or removed.

`make docs` generates this page. Its text is in [`playbooks/fixes/kinds.toml`](../playbooks/fixes/kinds.toml)."""


def pages() -> dict[Path, str]:
    return {ROOT / "docs" / "findings.md": _findings(), ROOT / "docs" / "fixes.md": _fixes()}


def _findings() -> str:
    parts = [FINDINGS_HEAD]
    for section, codes in _grouped(FINDING_CODES, FINDING_SECTIONS):
        rows = [(f"[`{code}`](../{template_path(code)})", of_code(code)) for code in sorted(codes)]
        parts.append(_section(section, ("Code", "It says"), rows))
    return "\n\n".join(parts) + "\n"


def _fixes() -> str:
    parts = [FIXES_HEAD]
    for section, kinds in _grouped(FIX_KINDS, FIX_SECTIONS):
        rows = [(f"`{kind}`", (told := of_kind(kind)).does, told.never) for kind in kinds]
        width = 3 if any(never for *_, never in rows) else 2
        parts.append(_section(section, ("Kind", "What it does", "Never")[:width], [row[:width] for row in rows]))
    return "\n\n".join(parts) + "\n"


def _grouped(names: Sequence[str], sections: Sequence[Section]) -> Iterator[tuple[Section, list[str]]]:
    family_of = {name: name.partition(".")[0] for name in names}
    if homeless := set(family_of.values()).difference(*(each.families for each in sections)):
        raise Undescribed(f"No section lists {', '.join(sorted(homeless))}: add one to tests/manual/generate.py")
    for section in sections:
        yield section, [name for name, family in family_of.items() if family in section.families]


def _section(section: Section, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    background = [f"See also {section.background}.", ""] if section.background else []
    rule = "|---" * len(columns) + "|"
    return "\n".join([f"## {section.title}", "", *background, _row(columns), rule, *map(_row, rows)])


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    try:
        for path, text in pages().items():
            path.write_text(text, encoding="utf-8")
    except Undescribed as error:
        sys.exit(str(error))
