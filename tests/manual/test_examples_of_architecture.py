"""The rule and the kind of fix that docs/architecture.md shows are added to a copy of the package, as it says."""

import re
import shutil
import subprocess
import sys

from tests.lab.processes import sealed_environment
from tests.manual.generate import ROOT

FILES = (
    "playbooks/rules/node/cordoned.py",
    "playbooks/rules/node/cordoned.j2",
    "test_cordoned.py",
    "playbooks/fixes/kinds/node_uncordon.py",
    "test_uncordon.py",
)


def test_the_examples_work_with_no_other_file_edited(tmp_path):
    shutil.copytree(ROOT / "playbooks", tmp_path / "playbooks")
    blocks = re.findall(r"```(?:python|jinja)\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(), re.DOTALL)
    for name, text in zip(FILES, blocks, strict=True):
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "test_cordoned.py", "test_uncordon.py"]
    environment = sealed_environment(PYTHONPATH=str(ROOT))
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert "2 passed" in done.stdout, done.stdout
