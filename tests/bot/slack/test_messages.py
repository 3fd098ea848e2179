from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace as replace_fields

from bot.commands.questions import scan, why
from bot.slack import answers
from bot.slack.blocks import whole_code
from playbooks.model.report import Moment, Timeline
from playbooks.model.unread import Gap, Unread
from tests import manifests as m
from tests.lab import slack_limits
from tests.lab.slack import Posted
from tests.saved import INCIDENTS, NOW, Saved, incident

hostile = st.builds(
    lambda pieces, times: "x" + "".join(pieces) * times,
    st.lists(st.sampled_from(["<!channel>", "<http://a|b>", "@here", "&", "```", "*", "\n", "é"]), max_size=6),
    st.sampled_from([1, 40, 900]),
)


def complaints(message):
    return slack_limits.faults(message.text, message.blocks, is_update=True) + slack_limits.unescaped(
        message.text, message.blocks
    )


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
def test_every_incident_makes_a_message_that_slack_accepts(folder):
    world, target = incident(folder)
    result = scan(world, "")
    messages = [answers.answer(report, "U1", "default:1") for report in (*result.reports, why(world.afresh(), target))]
    messages.append(answers.scan_answer(replace(result, reports=result.reports * 60), "default", "U1"))
    assert [fault for each in messages for fault in complaints(each)] == []


@given(hostile)
def test_text_of_any_kind_and_size_stays_text_and_within_the_limits(text):
    report = Saved(3, m.resource("cpu", 80), cpu=61).ask()
    fix = replace_fields(report.fixes[0], summary=text, risk=text, reverted_by=text)
    finding = replace(report.findings[0], summary=text, advice=(text,), commands=(text[:400],), fixes=(fix,))
    lines = (replace(report.metrics[0], metric=text, is_estimate=True),) * 9
    unread = (Unread(text, text, Gap.DENIED, text),)
    timeline = Timeline(text, (Moment(NOW, text),) * 60, (text,))
    report = replace(report, overview=(text,), timeline=timeline)
    swollen = replace(
        report, headline=text, findings=(finding,) * 9, notes=(finding,) * 9, metrics=lines, unread=unread
    )
    assert complaints(answers.answer(swollen, "U1", "default:1", text)) == []


@given(st.lists(st.sampled_from(["a & b", "<" * 2000, "x" * 2899, "pod/shop/web-1"]), min_size=1, max_size=5))
def test_a_cards_change_is_split_but_never_cut(lines):
    blocks = list(whole_code(lines))
    assert all(len(block["text"]["text"]) <= 3000 for block in blocks)
    assert Posted("", "", "", blocks).content.replace("```", "").replace("\n", "") == "".join(lines)
