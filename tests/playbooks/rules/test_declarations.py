"""What every rule must bring along, and how the judge treats what a rule declares."""

import json
import re
from pathlib import Path

import pytest

from playbooks import rules
from playbooks.judge.registry import RULES, codes_of
from tests.saved import INCIDENTS

FOLDER = Path(rules.__file__).parent


def test_each_rule_is_expected_by_a_test_or_by_a_saved_incident():
    here = Path(__file__).parent
    of_the_past = here.parents[1] / "bot" / "service" / "test_recorder.py"
    tests = "".join(path.read_text() for path in (*here.glob("test_*.py"), of_the_past) if path != Path(__file__))
    incidents = [json.loads(path.read_text()) for path in INCIDENTS.glob("*/*/expected.json")]
    expected = {code for each in incidents for code in (*each.get("first", ())[:1], *each.get("also", ()))}
    assert [code for code in RULES if f'"{code}"' not in tests and code not in expected] == []


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_each_rule_is_described_in_whole_sentences_and_lies_in_the_folder_of_its_prefix(rule):
    assert re.fullmatch(r"[A-Z].*\.", rule.manual), "The rule's docstring is its entry in the manual."
    assert Path(rule.find.__code__.co_filename).parent == FOLDER / rule.code.partition(".")[0]


def test_each_rule_has_a_template_and_each_template_a_rule():
    assert {str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.j2")} == {e.template for e in RULES.values()}


def test_rules_supersede_only_rules_that_exist():
    assert all(codes_of(how.whom) for rule in RULES.values() for how in rule.supersedes)


def test_a_code_is_declared_once():
    declare = rules.rule("hpa.load", applies_to=rules.scopes.WORKLOAD, rank=rules.Rank.SIZE)
    with pytest.raises(ValueError, match=r"hpa\.load"):
        declare(lambda view: ())
