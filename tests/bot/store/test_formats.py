"""Records of each released format must open whole. Add a folder for a new format; never edit an old one."""

import json
import typing
from pathlib import Path

import msgspec
import pytest

from bot.errors import BadInput
from bot.store.store import Store
from playbooks.model.edits import Edit

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.json")), ids=lambda path: path.stem)
def test_a_format_1_record_opens_whole(redis_server, path):
    written, kind = json.loads(path.read_text()), path.stem.partition("-")[0]
    redis_server.client.set(f"scalewhy:prod:{kind}:1", path.read_bytes())
    opened = getattr(Store(redis_server.url), kind)("prod:1")
    assert written.items() <= json.loads(msgspec.json.encode(opened)).items()


def test_every_kind_of_edit_has_a_stored_example():
    offers = json.loads((FORMAT_1 / "conversation.json").read_text())["offers"]
    assert {offer["edit"]["edit"] for offer in offers} == {edit.__struct_config__.tag for edit in typing.get_args(Edit)}


def test_a_record_from_a_newer_release_is_refused_not_misread(redis_server):
    redis_server.client.set("scalewhy:prod:plan:1", '{"version": 2}')
    with pytest.raises(BadInput, match="format 2"):
        Store(redis_server.url).plan("prod:1")
