"""Programs depend on these names: they may be added to, never renamed or removed."""

import json
import re
from pathlib import Path

from bot.commands.as_json import report_json
from playbooks import api
from tests import manifests as m
from tests.saved import Saved

ROOT = Path(__file__).parents[2]


def test_every_code_has_its_wording_and_every_name_is_in_the_manual():
    templates = (ROOT / "playbooks" / "replicas").glob("*/*.j2")
    assert {f"{path.parent.name}.{path.stem.replace('_', '-')}" for path in templates} == set(api.FINDING_CODES)
    documented = set(re.findall(r"^\| `(\w+\.[\w-]+)` \|", (ROOT / "docs" / "findings.md").read_text(), re.MULTILINE))
    assert documented == {*api.FINDING_CODES, *api.FIX_KINDS}


def test_the_json_report_keeps_its_keys():
    report = json.loads(report_json(Saved(3, m.resource("cpu", 80), cpu=61).status(rescaled=60).ask()))
    finding = report["findings"][0]
    assert (report["version"], report["cluster"], report["target"]) == (1, "default", "hpa/shop/web")
    assert {"verdict", "summary", "ends_at", "findings", "notes", "metrics", "forecast", "unread"} <= report.keys()
    assert {"code", "subject", "summary", "facts", "fixes", "advice", "commands"} <= finding.keys()
    assert {"kind", "summary", "effect", "risk", "reverted_by", "change", "commands"} <= finding["fixes"][0].keys()
    assert {"metric", "reading", "arithmetic", "replicas", "decides", "bound", "is_estimate", "pods"} <= report[
        "metrics"
    ][0].keys()
    assert report["forecast"] == {"replicas": 3, "final_replicas": 3}
    assert {"source", "reason", "lacks"} <= report["unread"][0].keys()
    assert list(api.Verdict) == ["held", "waiting", "fine", "unknown"]
