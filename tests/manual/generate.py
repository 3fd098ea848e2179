"""`make docs`: writes docs/findings.md and docs/fixes.md."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from playbooks.fixes.declaration import Undoable
from playbooks.fixes.registry import FIX_KINDS
from playbooks.judge.registry import RULES

ROOT = Path(__file__).parents[2]
UNDO = {Undoable.YES: "Yes", Undoable.NO: "No", Undoable.DEPENDS: "Sometimes"}


class Undescribed(Exception):
    """Says what to add, and where."""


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
    Section(
        "Nodes and their autoscaler", ("node", "pdb", "nodepool", "autoscaler"), "[fixes for nodes](nodes.md#fixes)"
    ),
    Section("Git", ("git",), "[pull requests](git.md#pull-requests)"),
    Section("Auto Scaling groups", ("asg",), "[timers](groups.md#fixes) and [safety rules](groups.md#safety-rules)"),
)
FINDINGS_HEAD = """\
# Findings

Use this page to look up a code that you saw in an answer. Scripts and mutes may rely on these codes, since none is
ever renamed or removed.

`make docs` generates this page. Each code links to its rule, whose docstring is the text to edit."""
FIXES_HEAD = """\
# Fixes

Use this page to see what a button would do, and what it never does. Approval rules may rely on these names, since none
is ever renamed or removed.

`make docs` generates this page. Its text is in the declarations under
[`playbooks/fixes/kinds`](../playbooks/fixes/kinds)."""


def pages() -> dict[Path, str]:
    return {ROOT / "docs" / "findings.md": _findings(), ROOT / "docs" / "fixes.md": _fixes()}


def _findings() -> str:
    parts = [FINDINGS_HEAD]
    for section, codes in _grouped(list(RULES), FINDING_SECTIONS):
        rows = [(f"[`{code}`](../{_source_of(RULES[code])})", RULES[code].manual) for code in sorted(codes)]
        parts.append(_section(section, ("Code", "What it means"), rows))
    return "\n\n".join(parts) + "\n"


def _fixes() -> str:
    parts = [FIXES_HEAD]
    for section, kinds in _grouped(list(FIX_KINDS), FIX_SECTIONS):
        rows = [(f"`{e.name}`", f"{e.does} {e.never}", UNDO[e.undoable]) for e in map(FIX_KINDS.get, kinds)]
        parts.append(_section(section, ("Kind", "What it does", "Can it be undone?"), rows))
    return "\n\n".join(parts) + "\n"


def _source_of(rule):
    return Path(rule.find.__code__.co_filename).relative_to(ROOT)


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
