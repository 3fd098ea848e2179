"""Random clusters, each with what the real Cluster Autoscaler decided about its nodes."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from bot.commands.questions import scan
from bot.sources.files.source import FileSource
from playbooks.model.hpa import HpaDefaults
from playbooks.model.world import World
from tests.saved import codes, notes

RUNS = sorted(Path(__file__).parents[1].glob("autoscaler_runs/*/"))
OTHER_CODES = {
    "unready-disabled": "autoscaler.scale-down-off",
    "min-replica-count": "node.few-replicas",
    "controller-missing": None,
}


@pytest.mark.parametrize("run", RUNS, ids=lambda path: path.name)
def test_each_node_goes_or_stays_as_it_did_and_for_the_same_reason(run, tmp_path):
    (tmp_path / "k8s.json").write_bytes(gzip.decompress((run / "k8s.json.gz").read_bytes()))
    source, now = FileSource([str(tmp_path), str(run / "aws")], "default"), (run / "now").read_text().strip()
    world = World("default", datetime.fromisoformat(now), source, HpaDefaults(), source.account)
    reports = {each.target.name: each for each in scan(world, "").reports if each.target.kind == "Node"}
    for node, truth in json.loads((run / "truth.json").read_text()).items():
        report = reports[node]
        assert (report.verdict == "waiting" and "node.unneeded-timer" in codes(report)) == truth["unneeded"], node
        reasons = [] if truth["unneeded"] else [truth["reason"], *truth.get("also", [])]
        assert {OTHER_CODES.get(each, f"node.{each}") for each in reasons} <= {None, *codes(report), *notes(report)}, (
            node
        )
