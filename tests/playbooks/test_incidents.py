import json
import random
import shutil

import pytest

from bot.commands.as_json import report_json
from bot.commands.questions import why
from bot.errors import BadInput
from bot.sources.files.documents import read_documents
from tests.saved import INCIDENTS, incident

each_incident = pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
each_of_replicas = pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("replicas/*/")), ids=lambda path: path.name)


def answer(folder, *paths):
    expected = json.loads((folder / "expected.json").read_text())
    return expected, json.loads(report_json(why(*incident(folder, *paths))))


@each_incident
def test_the_answer_is_the_expected_one(folder):
    expected, report = answer(folder)
    causes = [finding["code"] for finding in report["findings"]]
    everything = report["findings"] + report["notes"]
    fixes = {fix["kind"] for finding in everything for fix in finding["fixes"]}
    assert "verdict" not in expected or report["verdict"] in expected["verdict"]
    assert "first" not in expected or causes[0] in expected["first"]
    assert set(expected.get("also", [])) <= {finding["code"] for finding in everything}
    assert not set(expected.get("never", [])) & set(causes)
    assert [name for name in expected.get("names", []) if name not in json.dumps(everything)] == []
    assert report["forecast"]["replicas"] == expected.get("replicas", report["forecast"]["replicas"])
    assert "fix" not in expected or fixes & set(expected["fix"])
    assert not fixes & set(expected.get("never_fix", []))


@each_incident
def test_the_order_of_saved_objects_changes_nothing(folder, tmp_path):
    documents = [document for _, document in read_documents([str(folder / "input")]) if isinstance(document, dict)]
    for items in (documents, *(value for each in documents for value in each.values() if isinstance(value, list))):
        random.Random(folder.name).shuffle(items)
    for log in (*folder.glob("input/*.log"), *folder.glob("input/*.txt")):
        shutil.copy(log, tmp_path)
    (tmp_path / "shuffled.json").write_text(json.dumps(documents, default=str))
    assert answer(folder, tmp_path)[1] == answer(folder)[1]


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("[gn]*/*/")), ids=lambda path: path.name)
def test_without_any_one_file_trouble_is_never_called_fine_and_no_harm_is_offered(folder):
    expected, whole = answer(folder)
    files = sorted((folder / "input").iterdir())
    for missing in files:
        try:
            _, report = answer(folder, *(each for each in files if each != missing))
        except BadInput:
            continue  # the target itself was in that file
        offered = {fix["kind"] for finding in report["findings"] for fix in finding["fixes"]}
        assert not offered & set(expected.get("never_fix", [])), missing.name
        assert report["verdict"] != "fine" or whole["verdict"] == "fine" or report["unread"], missing.name


@each_of_replicas
def test_the_hpa_alone_is_never_called_fine_by_mistake(folder, tmp_path):
    _, whole = answer(folder)
    documents = [document for _, document in read_documents([str(folder / "input")]) if isinstance(document, dict)]
    items = [item for document in documents for item in document.get("items", [document])]
    if not items:
        return  # it was pasted as text, and is alone already
    hpas = [item for item in items if item.get("kind") == "HorizontalPodAutoscaler"]
    # These causes leave no trace in an HPA, which then truly is on target or at its minimum.
    hidden = ("keda.", "workload.", "hpa.sidecar-skew", "hpa.flapping", "launch.")
    if not hpas:
        assert whole["findings"][0]["code"].startswith(hidden)
        return
    (tmp_path / "hpa.json").write_text(json.dumps(hpas, default=str))
    _, alone = answer(folder, tmp_path)
    assert alone["unread"]
    assert alone["verdict"] != "fine" or whole["verdict"] == "fine" or whole["findings"][0]["code"].startswith(hidden)
