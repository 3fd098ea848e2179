"""Whatever happens to a file, the result is an answer or a complaint."""

import json
import random
import re
from contextlib import suppress
from datetime import datetime

import pytest

from bot.cli.text import report_text, scan_text
from bot.commands.as_json import report_json, scan_json
from bot.commands.questions import scan, why
from bot.errors import BadInput
from bot.settings import load_settings
from bot.sources.files.documents import Log, read_documents
from tests.saved import INCIDENTS, incident

FOLDERS = sorted(INCIDENTS.glob("*/*/"))
ROUNDS = 60
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\r\n \"'{}[]:,-#&*!|>%@`?\\\xff\x1b09"),
    *(
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"\n---\n",
        b"<<: ",
        b"&a ",
        b"*a ",
        b"!!int ",
        b"!!binary ",
        b"\\ud800",
        b"{{ .a }}",
    ),
]
JUNK = [
    *(None, True, 0, -1, 1.5, 2**31 - 1, 2**63, 10**400, 1e308, float("nan"), float("inf")),
    *("", "x", "0", "-1", "1E", "100%", "\u00b2", "a\nb", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"),
    *([], [None], [1], [[]], [{}], {}, {"a": 1}),
]


def mutated_bytes(data, draw):
    for _ in range(draw.randint(1, 3)):
        at = draw.choice([draw.randint(0, len(data)), draw.randint(0, 20)])
        rest = data[at + draw.choice([0, 0, 1, 40, len(data)]) :]
        data = data[:at] + draw.choice([b"", data[at : at + 200], *draw.sample(PIECES, 4)]) + rest
    return data


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        if key != "managedFields":
            yield from places(value[key])


def answer_or_complain(folder, paths):
    try:
        world, target = incident(folder, *paths)
    except BadInput as complaint:
        assert any(path.name in str(complaint) for path in paths)
        return
    assert world.source.saved_at is None or isinstance(world.source.saved_at, datetime)
    with suppress(BadInput):
        report = why(world, target)
        assert report_json(report) and report_text(report, "").encode()
    with suppress(BadInput):
        result = scan(world.afresh(), "")
        assert scan_json(result) and scan_text(result, "").encode()


@pytest.mark.parametrize("mutation", ["bytes", "structure"])
def test_a_mutated_incident_never_gives_a_traceback(tmp_path, mutation, seed=0):
    draw = random.Random(f"{mutation}{seed}")
    for _ in range(ROUNDS):
        folder = draw.choice(FOLDERS)
        files = sorted((folder / "input").iterdir())
        victim = files.pop(draw.randrange(len(files)))
        documents = [document for _, document in read_documents([str(victim)])]
        if mutation == "bytes" or isinstance(documents[0], Log):
            data = mutated_bytes(victim.read_bytes(), draw)
        else:
            everywhere = list(places(documents))
            for parent, key in draw.sample(everywhere, min(len(everywhere), draw.randint(1, 3))):
                parent[key] = json.loads(json.dumps(draw.choice(JUNK)))
            data = json.dumps(documents).encode()
        (tmp_path / victim.name).write_bytes(data)
        answer_or_complain(folder, [*files, tmp_path / victim.name])


@pytest.mark.parametrize("never", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"])
@pytest.mark.parametrize("name", ["groups/gpu-from-zero-times-out", "replicas/bad-edit-leaves-old-bounds"])
def test_the_ends_of_the_calendar_give_an_answer(tmp_path, name, never):
    for path in (INCIDENTS / name / "input").iterdir():
        (tmp_path / path.name).write_text(re.sub(r"20[\d-]{8}T[\d:.]+(Z|\+00:00)", never, path.read_text()))
    assert report_json(why(*incident(INCIDENTS / name, tmp_path)))


def test_mutated_settings_never_give_a_traceback(tmp_path):
    text = b"""approvals: {approvers: [U012ABCDEF], expire_after: 15m, removal_cap: {pods: 5}}
clusters:
  - {name: prod, channels: [C056MNOPQR], hpa_defaults: {tolerance: 0.1}}
digests:
  - {channel: C056MNOPQR, cron: "0 9 * * MON-FRI", timezone: Europe/Berlin, labels: team=shop}
"""
    draw = random.Random(1)
    for _ in range(4 * ROUNDS):
        (tmp_path / "settings.yaml").write_bytes(mutated_bytes(text, draw))
        with suppress(BadInput):
            load_settings(tmp_path / "settings.yaml")
