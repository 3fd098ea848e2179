"""Installs plug-ins as pip would leave them, without a network."""

import os
import tomllib
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "plug-in"


def register(folder, groups, name="test_plug_ins"):
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = (
        line for group, points in groups.items() for line in (f"[{group}]", *(f"{k} = {v}" for k, v in points.items()))
    )
    (info / "entry_points.txt").write_text("\n".join(lines))


def example_path(folder):
    """A PYTHONPATH that has the example, and whatever else is in the folder."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    register(folder, project["entry-points"], project["name"].replace("-", "_"))
    return os.pathsep.join(map(str, (folder, EXAMPLE)))
