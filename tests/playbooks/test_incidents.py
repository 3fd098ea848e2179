import json
import random
from datetime import datetime

import pytest

from bot.commands.as_json import report_json
from bot.commands.questions import why
from bot.commands.targets import parse_target
from bot.sources.files.documents import read_documents
from bot.sources.files.source import FileSource
from playbooks.model.hpa import HpaDefaults
from playbooks.model.world import World
from tests.saved import INCIDENTS

each_incident = pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/")), ids=lambda path: path.name)


def answer(folder, *paths):
    expected = json.loads((folder / "expected.json").read_text())
    target, _, namespace = expected["ask"]
    source = FileSource(map(str, paths or [folder / "input"]), namespace)
    world = World("default", datetime.fromisoformat(expected["now"]), source, HpaDefaults())
    return expected, json.loads(report_json(why(world, parse_target([target], namespace))))


@each_incident
def test_the_answer_is_the_expected_one(folder):
    expected, report = answer(folder)
    causes = [finding["code"] for finding in report["findings"]]
    everything = report["findings"] + report["notes"]
    fixes = {fix["kind"] for finding in everything for fix in finding["fixes"]}
    assert report["verdict"] in expected["verdict"]
    assert causes[0] in expected.get("first", causes)
    assert set(expected.get("also", [])) <= {finding["code"] for finding in everything}
    assert not set(expected.get("never", [])) & set(causes)
    assert [name for name in expected.get("names", []) if name not in json.dumps(everything)] == []
    assert report["forecast"]["replicas"] == expected.get("replicas", report["forecast"]["replicas"])
    assert "fix" not in expected or fixes & set(expected["fix"])
    assert not fixes & set(expected.get("never_fix", []))


@each_incident
def test_the_order_of_saved_objects_changes_nothing(folder, tmp_path):
    documents = [document for _, document in read_documents([str(folder / "input")]) if document]
    for items in (documents, *(document.get("items", []) for document in documents)):
        random.Random(folder.name).shuffle(items)
    (tmp_path / "shuffled.json").write_text(json.dumps(documents, default=str))
    assert answer(folder, tmp_path)[1] == answer(folder)[1]


@each_incident
def test_the_hpa_alone_is_never_called_fine_by_mistake(folder, tmp_path):
    _, whole = answer(folder)
    items = [
        item for _, document in read_documents([str(folder / "input")]) for item in document.get("items", [document])
    ]
    hpas = [item for item in items if item.get("kind") == "HorizontalPodAutoscaler"]
    # These causes leave no trace in an HPA, which then truly is on target or at its minimum.
    hidden = ("keda.", "workload.", "hpa.sidecar-skew")
    if not hpas:
        assert whole["findings"][0]["code"].startswith(hidden)
        return
    (tmp_path / "hpa.json").write_text(json.dumps(hpas, default=str))
    _, alone = answer(folder, tmp_path)
    assert alone["unread"]
    assert alone["verdict"] != "fine" or whole["verdict"] == "fine" or whole["findings"][0]["code"].startswith(hidden)
