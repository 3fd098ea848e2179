"""The demo for a platform without a control plane."""

import json
import shlex
import subprocess
from pathlib import Path

from tests.lab.bot_process import SCALEWHY
from tests.lab.processes import sealed_environment

ROOT = Path(__file__).parents[2]
SHOWN = (
    "replicas/three-replicas-for-days",
    "replicas/scale-in-spares-new-nodes",
    "groups/scale-in-skips-pending-wait",
    "groups/gpu-from-zero-times-out",
)


def explain_saved_incidents():
    for name in SHOWN:
        folder = f"tests/incidents/{name}"
        incident = json.loads((ROOT / folder / "expected.json").read_text())
        words = ["why", *incident["ask"], "--from", f"{folder}/input", "--now", incident["now"]]
        print(f"\n# {incident['story']}\n$ scalewhy {shlex.join(words)}\n", flush=True)
        subprocess.run([SCALEWHY, *words], cwd=ROOT, env=sealed_environment(), check=True, timeout=60)
