import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.as_json import report_json
from bot.commands.questions import scan
from bot.errors import BadInput
from bot.sources.files.source import FileSource
from playbooks.model.hpa import HpaDefaults
from playbooks.model.world import World
from tests import manifests as m
from tests.saved import NOW, Saved, ask, world_of

DOCUMENTS = Saved(3, m.resource("cpu", 80), cpu=61).documents()
AS_YAML = yaml.safe_dump_all(DOCUMENTS)


def answers(*paths):
    world = World("default", NOW, FileSource(map(str, paths), "default"), HpaDefaults())
    return [json.loads(report_json(report)) for report in scan(world, "").reports]


@pytest.mark.parametrize(
    "content",
    [
        AS_YAML.encode(),
        AS_YAML.replace("\n", "\r\n").encode("utf-16"),
        f"# saved at noon\n---\n{AS_YAML}---\n".encode("utf-8-sig"),
        json.dumps({"kind": "List", "items": DOCUMENTS}, indent="\t").encode("utf-8-sig"),
        "\n".join(map(json.dumps, DOCUMENTS)).encode(),
        "".join(map(yaml.safe_dump, DOCUMENTS)).encode(),
    ],
    ids=["yaml", "powershell", "edited", "list", "appended-json", "appended-yaml"],
)
def test_a_file_gives_the_same_answer_however_it_was_saved_and_named(tmp_path, content):
    (tmp_path / "dump").write_bytes(content)
    (tmp_path / "notes.txt").write_text("paged at: 03:00: see graph")
    (tmp_path / "graph.png").write_bytes(b"\x89PNG\xff\x00")
    (tmp_path / "other.yaml").write_text("kind: Certificate\nmetadata: {name: a}\n---\nkind: List\nitems: []\n")
    (tmp_path / "groups.json").write_text('{"AutoScalingGroups": []}')
    assert answers(tmp_path) == [json.loads(report_json(ask(DOCUMENTS)))]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("kind: Pod\nmetadata:\n  name: a\n bad: 1\n", "dump.yaml: line 4"),
        ("kind: Pod\nspec: {}\nspec: {}\n", "line 3: the key spec is repeated"),
        ("kind: Pod\nmetadata: \x1b[0m\n", "line 2: a control character"),
        ("apiVersion: v1\nitems:\n- kind: Pod\n", "line 3: the file ends before its list does"),
        ('{\n"kind": "Pod",\n"metadata": {', "dump.yaml: line 3"),
        (
            "NAME  REFERENCE  TARGETS\nweb   Deployment/web  61%/80%\n",
            "plain text, not YAML or JSON; save objects with",
        ),
        (
            "kind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec: {scaleTargetRef: {name: a}, maxReplicas: x}",
            r"web: .*spec\.maxReplicas",
        ),
        (
            "kind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, resources: {requests: {cpu: 1 core}}}]}",
            "not a quantity",
        ),
    ],
)
def test_a_broken_file_is_named_with_the_place(tmp_path, content, expected):
    (tmp_path / "dump.yaml").write_text(content)
    with pytest.raises(BadInput, match=expected):
        answers(tmp_path)


def test_an_external_value_that_two_hpas_could_claim_is_used_for_neither():
    saved = Saved(4, m.external("s0-prometheus", m.average("10"))).external("s0-prometheus", 40)
    assert saved.ask().verdict == "fine"
    saved.others.append(m.hpa(m.workload("other", "billing", 1), m.external("s0-prometheus", m.average("10"))))
    assert saved.ask().verdict == "unknown"


def _paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], (*path, key))


@given(st.sampled_from(list(_paths(DOCUMENTS))[1:]), st.sampled_from([None, 0, -1, 2**40, "", "x", [], {}, [1], True]))
def test_any_one_wrong_value_gives_an_answer_or_a_complaint(path, junk):
    documents = parent = json.loads(json.dumps(DOCUMENTS))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = junk
    try:
        reports = scan(world_of(documents), "").reports
    except BadInput as complaint:
        assert ".json: " in str(complaint)
    else:
        assert all(report.headline for report in reports)
