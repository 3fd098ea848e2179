"""Records of each released format must open whole. Add a folder for a new format; never edit an old one."""

import json
import re
import typing
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from bot.errors import BadInput
from bot.store.audit import Event
from bot.store.store import Store
from playbooks.fixes.registry import BUILDERS
from playbooks.model.fix import Goal
from playbooks.model.kinds import Ref
from playbooks.model.steps import Step

EXAMPLES = sorted(Path(__file__).parent.glob("format_*/*.json"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_record_opens_whole(redis_server, path):
    written, kind = json.loads(path.read_text()), path.stem.partition("-")[0]
    redis_server.client.set(f"scalewhy:prod:{kind}:1", path.read_bytes())
    opened = getattr(Store(redis_server.url), kind)("prod:1")
    assert holds_all_of(json.loads(msgspec.json.encode(opened)), written)


def holds_all_of(opened, written):
    """A later format may add fields, at any depth."""
    if isinstance(written, dict):
        return all(key in opened and holds_all_of(opened[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(opened) == len(written) and all(map(holds_all_of, opened, written))
    return opened == written


@pytest.mark.parametrize(
    ("field", "classes"), [("edit", BUILDERS), ("step", typing.get_args(Step)), ("goal", typing.get_args(Goal))]
)
def test_every_kind_of_edit_step_and_goal_has_a_stored_example(field, classes):
    stored = {tag for path in EXAMPLES for tag in re.findall(rf'"{field}": ?"([\w-]+)"', path.read_text())}
    assert stored == {each.__struct_config__.tag for each in classes}


def test_a_record_from_a_newer_release_is_refused_not_misread(redis_server):
    redis_server.client.set("scalewhy:prod:plan:1", '{"version": 99}')
    with pytest.raises(BadInput, match="format 99"):
        Store(redis_server.url).plan("prod:1")


def test_audit_entries_of_format_1_open_whole(redis_server):
    lines = (Path(__file__).parent / "audit_1.jsonl").read_text().splitlines()
    for line in lines:
        redis_server.client.xadd("scalewhy:prod:audit", {"entry": line})
    opened = json.loads(msgspec.json.encode(list(Store(redis_server.url).audit("prod"))))
    assert holds_all_of(opened, [json.loads(line) for line in lines])
    assert {each["event"] for each in opened} == set(typing.get_args(Event))


def test_the_records_of_channels_and_routines_in_format_1_open_whole(redis_server):
    written = json.loads((Path(__file__).parent / "routines_1.json").read_text())
    for key, command, *arguments, record in written:
        redis_server.client.execute_command(command, key, *arguments, json.dumps(record))
    store, web = Store(redis_server.url), Ref("prod", "HorizontalPodAutoscaler", "shop", "web")
    routines, long_ago = store.routines, datetime(2020, 1, 1, tzinfo=UTC)
    (subscription,) = routines.subscriptions.all("prod").values()
    opened = [store.memory.channel("C1"), store.memory.thread("C1", "1.2"), *store.history.samples(web)]
    opened += [*store.history.recently_asked("prod", long_ago), subscription, routines.last_run(subscription)]
    opened += [routines.watches.get("prod", "a"), routines.mutes.get("prod", "b")]
    assert holds_all_of(json.loads(msgspec.json.encode(opened)), [each[-1] for each in written])
