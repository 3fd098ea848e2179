import re
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as replace_fields

from bot.commands.questions import scan, why
from bot.service.looking import Look
from bot.service.survey import Scope, Survey
from bot.settings import Approvals
from bot.slack.messages import answers, cards, details, pickers, records, watch
from bot.slack.messages.blocks import whole_code
from bot.slack.messages.charts import chart_of
from bot.slack.messages.digest import digest_message
from bot.store.audit import entries_between
from bot.store.records import JournalEntry, Plan, State, StepState
from bot.store.routines import Watch
from playbooks.api import FINDING_CODES
from playbooks.digest.compiling import Digest, Row
from playbooks.digest.extent import Extent
from playbooks.digest.listing import PodList, node_list
from playbooks.digest.mutes import Mute
from playbooks.digest.sampling import sample_of
from playbooks.digest.waste import Waste
from playbooks.model.history import Sample
from playbooks.model.report import Moment, Timeline
from playbooks.model.unread import Gap, Unread
from tests import manifests as m
from tests.lab import slack_limits
from tests.lab.slack import Posted
from tests.saved import INCIDENTS, NOW, Saved, incident
from tests.saved_estate import PINNED, Estate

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


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
@settings(max_examples=3)
@given(hostile)
def test_every_finding_stays_text_whatever_its_objects_are_called(folder, text):
    report = why(*incident(folder))

    def renamed(words):
        return words.replace(report.target.name, text) + text

    def in_finding(finding):
        fixes = tuple(
            replace_fields(fix, summary=renamed(fix.summary), risk=renamed(fix.risk)) for fix in finding.fixes
        )
        told = {"advice": tuple(map(renamed, finding.advice)), "commands": tuple(map(renamed, finding.commands))}
        return replace(finding, summary=renamed(finding.summary), fixes=fixes, **told)

    findings = tuple(map(in_finding, (*report.findings, *report.notes)))
    for shown in (findings * 20, *((each,) for each in findings)):
        swollen = replace(report, headline=renamed(report.headline), findings=shown, notes=shown)
        assert complaints(answers.answer(swollen, "U1", "default:1")) == []


@given(hostile, st.sampled_from(State))
def test_cards_results_and_the_audit_stay_text_and_within_the_limits(text, state):
    fix = Saved(3, m.resource("cpu", 80), cpu=61).ask().fixes[0]
    fix = replace_fields(fix, summary=text, risk=text, reverted_by=text, effect=replace_fields(fix.effect, text=text))
    times = dict.fromkeys(("proposed_at", "expires_at", "changed_at"), NOW)
    new = Plan(
        id="default:1", fix=fix, channel="C1", thread_ts="1", proposed_by="U1", journal=(JournalEntry(),), **times
    )
    journal = (JournalEntry(StepState.APPLIED, NOW, text),)
    plan = replace_fields(new, state=state, outcome=text, break_glass=text, journal=journal, inverses=fix.steps)
    entries = [*entries_between(None, new), *entries_between(new, plan)] * 20
    messages = [cards.card(plan, Approvals(approvers=["U2"])), records.audit_message("default", entries[:20])]
    messages += [cards.result(plan)] if state is not State.PROPOSED else []
    assert [fault for each in messages if each for fault in complaints(each)] == []


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
def test_every_incidents_answer_fits_a_phone(folder):
    report = why(*incident(folder))
    shown = Posted("", "", "", answers.answer(report, "U1", "default:1").blocks)
    assert len(" ".join([shown.content, *shown.labels]).split()) <= 120
    assert [line for sum_ in shown.content.split("```")[1::2] for line in sum_.splitlines() if len(line) > 36] == []
    assert [code for code in FINDING_CODES if re.search(rf"(?<![\w./]){re.escape(code)}\b", shown.content)] == []
    assert ('{"' in shown.content, bool(shown.fix_buttons)) == (False, bool(report.fixes))


def test_a_cause_is_told_once_however_many_pods_it_has():
    estate = Estate("small", "small", "small")
    estate.deploy("base", 2100, 0)
    estate.deploy("cache", 100, 1, 1, 1, 2, marks=PINNED)
    estate.deploy("api", 100, 1, 2)
    estate.guard("api", 2)
    shown = Posted("", "", "", answers.answer(estate.ask(), "U1", "default:1").blocks)
    assert [each["action_id"].split(":")[1] for each in shown.fix_buttons] == [
        "workload.allow-eviction",
        "pdb.set-budget",
    ]
    assert (len(set(re.findall(r"cache-\d", shown.content))), "shop/api" in shown.content) == (1, True)
    rows = Posted("", "", "", answers.scan_answer(scan(estate.world(), ""), "default", "U1").blocks).buttons
    assert len(rows) == len(
        {(e.verdict, answers.code_of(e)) for e in scan(estate.world(), "").reports if e.verdict != "fine"}
    )


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/"))[::4], ids=lambda path: path.name)
@settings(max_examples=3)
@given(hostile)
def test_details_lists_watches_and_digests_stay_text_and_within_the_limits(folder, text):
    world, target = incident(folder)
    report = why(world, target)
    extent, ref = Extent(world, report.target), replace_fields(report.target, name=text[:253])
    findings = tuple(replace(each, summary=text, advice=(text,)) for each in report.findings) * 30
    mutes = (Mute(target=ref, by="U1", until=NOW),) * 9
    look = Look(
        replace(report, headline=text, findings=findings, notes=findings),
        extent,
        sample_of(extent, report, None),
        mutes,
    )
    rows = (Row(text, "hpa.load", (ref,) * 9, Waste(1, 2, 3, 4, 5, 6), NOW - timedelta(days=3), True),) * 40
    found = Survey(Digest(rows, (ref,) * 40, (ref,) * 40, mutes, 1, 1, ()), [Unread(text, text, Gap.DENIED, text)], 9)
    followed = Watch(target=ref, channel="C1", ts="1", thread_ts="1", by="U1", until=NOW, verdict=report.verdict)
    messages = [
        details.details(look, "U1"),
        details.pods(PodList(text, [(text, text)] * 99), look, "U1"),
        details.nodes(node_list(extent), look, "U1"),
        digest_message(found, Scope("default", "", text), NOW, ["Late."]),
        watch.status(followed, watch.Sight.of(look), NOW),
        watch.news(followed, watch.Sight.of(look)),
        pickers.choices(text, [ref] * 40, "again"),
    ]
    assert [fault for each in messages for fault in complaints(each)] == []
    assert slack_limits.option_faults(pickers.options([ref, report.target] * 200, text)) == []


def test_a_chart_takes_names_as_text():
    report = Saved(3, m.resource("cpu", 80), cpu=61).ask()
    sample = Sample(at=NOW, verdict=report.verdict, size=0, metric="$\\frac{$", value=-1.0)
    assert chart_of(report, [sample], NOW).png.startswith(b"\x89PNG")
    assert chart_of(report, [replace_fields(sample, size=None)], NOW) is None
