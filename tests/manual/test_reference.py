import re

import pytest

from playbooks.api import FINDING_CODES, FIX_KINDS
from tests.manual import generate


def test_the_generated_pages_are_current():
    for path, text in generate.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"docs/{path.name} is stale: run `make docs`"


def test_every_name_has_one_row():
    rows = (re.findall(r"^\| \[?`([^`]+)`", text, re.MULTILINE) for text in generate.pages().values())
    assert list(map(sorted, rows)) == [sorted(FINDING_CODES), sorted(FIX_KINDS)]


def test_a_new_family_must_be_given_a_section(monkeypatch):
    monkeypatch.setitem(generate.FIX_KINDS, "new.kind", None)
    with pytest.raises(generate.Undescribed, match="new"):
        generate.pages()
