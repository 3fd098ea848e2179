"""Programs depend on these names: they may be added to, never renamed or removed."""

import json
from dataclasses import fields

from bot.commands.as_json import report_json
from playbooks import api
from tests import manifests as m
from tests.saved import Saved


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
    assert report["forecast"] == {"replicas": 3, "final_replicas": 3, "removed_first": [["web-0", "web-1", "web-2"]]}
    assert {"overview", "chain", "timeline"} <= report.keys()
    assert {"source", "reason", "lacks"} <= report["unread"][0].keys()
    assert list(api.Verdict) == ["held", "waiting", "fine", "unknown"]


def test_plug_ins_keep_their_names():
    promised = {
        api.Context: "kind name now namespace cluster verdict codes labels annotations tags replicas pods",
        api.Pod: "name namespace labels annotations node phase is_ready is_terminating created_at",
        api.Finding: "code effect summary headline advice ends_at",
        api.Rule: "kinds check",
        api.Playbook: "kind explain reads_pods",
    }
    for public, names in promised.items():
        assert set(names.split()) <= {each.name for each in fields(public)}
    assert list(api.Effect) == ["holds", "waits", "note"]
    assert set(api.__all__) == {"FINDING_CODES", "FIX_KINDS", "Verdict", "Effect", *(e.__name__ for e in promised)}
