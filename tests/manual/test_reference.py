import re

import pytest

from playbooks.api import FINDING_CODES, FIX_KINDS
from tests.manual import descriptions, generate


def test_the_generated_pages_are_current():
    for path, text in generate.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"docs/{path.name} is stale: run `make docs`"


def test_every_name_has_one_row():
    rows = (re.findall(r"^\| \[?`([^`]+)`", text, re.MULTILINE) for text in generate.pages().values())
    assert list(map(sorted, rows)) == [sorted(FINDING_CODES), sorted(FIX_KINDS)]


def test_nothing_is_described_in_vain():
    described = descriptions.described_kinds()
    assert described.keys() == set(FIX_KINDS)
    assert {key for entry in described.values() for key in entry} == {"does", "never"}


@pytest.mark.parametrize("template", ["{% block headline %}{% endblock %}", "{# manual: #}"])
def test_a_template_without_a_description_is_named(template, tmp_path, monkeypatch):
    (path := tmp_path / descriptions.template_path("hpa.load")).parent.mkdir(parents=True)
    path.write_text(template)
    monkeypatch.setattr(descriptions, "ROOT", tmp_path)
    with pytest.raises(descriptions.Undescribed, match=r"hpa/load\.j2"):
        descriptions.of_code("hpa.load")


@pytest.mark.parametrize(
    ("names", "new", "remedy"),
    [("FIX_KINDS", "hpa.new", "kinds.toml"), ("FINDING_CODES", "hpa.new", "new.j2"), ("FIX_KINDS", "new.x", "section")],
)
def test_a_new_name_must_be_described(names, new, remedy, monkeypatch):
    monkeypatch.setattr(generate, names, (*getattr(generate, names), new))
    with pytest.raises(descriptions.Undescribed, match=remedy):
        generate.pages()
