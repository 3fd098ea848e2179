import itertools
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.commands.as_json import report_json
from bot.commands.plug_ins import guard, rules
from bot.commands.plug_ins.discovery import installed
from bot.commands.questions import scan, why
from bot.commands.targets import parse_target
from bot.errors import BadInput, Unreachable
from bot.sources.cluster.scoped import ScopedSource
from playbooks.api import Effect, Finding, Playbook, Rule
from playbooks.model.world import World
from playbooks.plug_ins.contexts import RULE_KINDS
from tests import manifests as m
from tests.saved import INCIDENTS, NOW, Saved, ask, codes, incident, notes, world_of

HOLDS = Finding(code="acme.holds", effect=Effect.HOLDS, headline="Acme holds it.", summary="Because.")
WAITS = Finding(code="acme.waits", effect=Effect.WAITS, summary="Acme waits.", ends_at=NOW + timedelta(hours=1))
NOTE = Finding(code="acme.note", effect=Effect.NOTE, summary="By the way.")
BUILT_IN = {
    "fine": lambda: Saved(2, m.resource("cpu", 80)).status(rescaled=9000),
    "held": lambda: Saved(3, m.resource("cpu", 80), cpu=61).status(rescaled=9000),
    "waiting": lambda: Saved(5, m.resource("cpu", 80)).status(rescaled=60),
    "unknown": lambda: Saved(3, m.resource("cpu", 80), cpu=None),
}


def rule(check):
    return Rule(kinds=RULE_KINDS, check=check)


def saying(*findings):
    return rule(lambda _: findings)


def raising(error):
    def function(_):
        raise error

    return function


def failures(unread):
    return {each.source: each.reason for each in unread if each.source.startswith("plug-in")}


def hpas(count):
    return [m.hpa(m.workload(f"web-{n}", "shop", 2), m.resource("cpu", 80)) for n in range(count)]


@pytest.mark.parametrize("before", BUILT_IN)
@pytest.mark.parametrize("finding", [HOLDS, WAITS, NOTE], ids=lambda each: each.effect)
def test_a_rule_can_make_an_answer_worse_but_never_better(install, before, finding):
    alone = BUILT_IN[before]().ask()
    install(acme=saying(finding))
    report = BUILT_IN[before]().ask()
    after = "held" if finding is HOLDS else "waiting" if (before, finding) == ("fine", WAITS) else before
    assert (alone.verdict, report.verdict) == (before, after)
    assert finding.code in (notes if finding is NOTE else codes)(report)
    if after == before:
        assert (report.headline, codes(report)[: len(alone.findings)]) == (alone.headline, codes(alone))
    else:
        assert (report.headline, codes(report)[0]) == (finding.headline or finding.summary, finding.code)
    assert report.ends_at == (None if after != "waiting" else finding.ends_at or alone.ends_at)


@pytest.mark.parametrize("end", [NOW + timedelta(seconds=1), None])
def test_a_wait_ends_with_the_last_one_if_all_ends_are_known(install, end):
    ours = BUILT_IN["waiting"]().ask().ends_at
    install(acme=saying(replace(WAITS, ends_at=end)))
    assert (ours > NOW + timedelta(seconds=1), BUILT_IN["waiting"]().ask().ends_at) == (True, end and ours)


def test_a_rule_sees_a_read_only_copy_of_the_workload_however_it_was_named(install):
    seen, saved = [], BUILT_IN["held"]()
    saved.workload["metadata"]["annotations"] = {"a": "b", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
    install(acme=rule(lambda context: seen.append(context) or []))
    report, _ = saved.ask("hpa/web"), saved.ask("deploy/web")
    first, second = seen
    assert (first, first.kind, first.replicas, first.now) == (second, "workload", 3, NOW)
    assert (first.verdict, first.codes, first.annotations) == ("held", tuple(codes(report)), {"a": "b"})
    assert [(pod.name, pod.node, pod.is_ready) for pod in first.pods] == [
        (f"web-{n}", "node-1", True) for n in range(3)
    ]
    with pytest.raises(TypeError):
        first.pods[0].labels["app"] = "other"
    ask([saved.hpa])
    assert (seen[-1].labels, seen[-1].pods, seen[-1].tags) == (None, None, {})


def test_a_silent_rule_changes_no_answer_about_nodes_and_groups(install):
    folders = [path.parent for path in sorted(INCIDENTS.glob("[gn]*/*/expected.json"))]
    asked, seen = [incident(folder) for folder in folders], []
    alone = [why(world.afresh(), target) for world, target in asked]
    install(acme=rule(lambda context: seen.append(context) or []))
    reports = [why(world.afresh(), target) for world, target in asked]
    assert [replace(each, unread=()) for each in reports] == [replace(each, unread=()) for each in alone]
    assert (len(seen), any(failures(each.unread) for each in reports)) == (len(folders), False)
    assert {each.kind for each in seen if each.pods} >= {"node", "asg"}
    assert any(each.tags and each.replicas for each in seen if each.kind == "asg")


def test_rules_see_the_nodes_pools_and_claims_that_they_ask_for(install):
    seen, karpenter = [], {"apiVersion": "karpenter.sh/v1", "spec": {}}
    install(acme=Rule(kinds=("node", "nodepool", "nodeclaim"), check=lambda context: seen.append(context) or []))
    documents = [*hpas(1), m.node("a", labels={"karpenter.sh/nodepool": "p"}), m.pod("job", "shop", "a")]
    documents += [karpenter | {"kind": "NodePool", "metadata": {"name": "p", "labels": {"team": "ml"}}}]
    documents += [karpenter | {"kind": "NodeClaim", "metadata": {"name": "c"}, "status": {"nodeName": "a"}}]
    scan(world_of(documents), ""), ask(documents, "nodepool/p"), ask(documents, "nodeclaim/c")
    assert [(each.name, each.pods[0].name) for each in seen] == [("a", "job"), ("p", "job"), ("c", "job")]
    assert (seen[0].labels["karpenter.sh/nodepool"], seen[1].labels) == ("p", {"team": "ml"})


class Unprintable(Exception):
    def __str__(self):
        sys.exit(1)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (raising(OSError("redis://bot:hunter2@cache")), "OSError: redis://bot:[removed]@cache"),
        (raising(SystemExit(1)), "SystemExit"),
        (raising(Unprintable()), "Unprintable"),
        (lambda _: None, "NoneType"),
        (lambda _: [HOLDS, {"code": "a.b"}], "dict in place of a Finding"),
        (lambda _: itertools.repeat(HOLDS), "more than 20"),
        (lambda _: [replace(HOLDS, code="hpa.load")], "built-in prefix"),
        (lambda _: [replace(HOLDS, code="Acme holds")], "not like"),
        (lambda _: [replace(HOLDS, effect="blocks")], "effect"),
        (lambda _: [replace(HOLDS, summary=3)], "not text"),
        (lambda _: [replace(HOLDS, advice="Do it.")], "advice"),
        (lambda _: [replace(WAITS, ends_at=NOW.replace(tzinfo=None))], "time zone"),
    ],
)
def test_a_failing_rule_leaves_the_answer_and_the_other_rules_standing(install, caplog, check, words):
    alone = BUILT_IN["fine"]().ask()
    install(bad=rule(check), good=saying(NOTE))
    report = BUILT_IN["fine"]().ask()
    assert (report.verdict, report.findings, notes(report)[-1]) == ("fine", alone.findings, NOTE.code)
    assert words in failures(report.unread)["plug-in bad"]
    assert (words in caplog.text, "hunter2" in caplog.text + report_json(report)) == (True, False)


def test_a_findings_text_is_redacted_cut_and_encodable(install):
    install(acme=saying(replace(HOLDS, summary="password=hunter2 \ud800\n" + "x " * 5000)))
    summary = BUILT_IN["fine"]().ask().findings[0].summary
    assert (summary.startswith("password=[removed] ? x"), len(summary)) == (True, 1000)


def test_what_cannot_be_loaded_is_listed_and_reported(install, hang, tmp_path):
    (tmp_path / "exits.py").write_text("raise SystemExit(3)")
    (tmp_path / "hangs.py").write_text("from team_plug_ins import function\nfunction(None)")
    taken = ("hpa", "deployments", "so", "asg", "instance", "instances", "workload", "Queue")
    bad = {"missing": "no_such_module:RULE", "exits": "exits:RULE", "hangs": "hangs:RULE", "function": hang}
    bad |= {"kinds": Rule(kinds="node", check=list), "second": Playbook(kind="queue", explain=list)}
    bad |= {f"takes_{kind}": Playbook(kind=kind, explain=list) for kind in taken}
    install(**bad, first=Playbook(kind="queue", explain=list), good=saying(HOLDS))
    found, report = installed(), BUILT_IN["fine"]().ask()
    assert ([*found.rules, *found.playbooks], {each.name for each in found.failures}) == (["good", "first"], set(bad))
    assert (report.verdict, len(failures(report.unread))) == ("held", len(bad))
    assert len(failures(scan(world_of([m.workload("web", "shop", 1)]), "shop").gaps)) == len(bad)
    with pytest.raises(BadInput, match=r"x in namespace pipeline .* Plug-in missing was not loaded"):
        BUILT_IN["fine"]().ask("pipeline/x")


def test_a_scan_waits_once_for_a_hung_rule_and_logs_each_failing_one_once(install, hang, caplog):
    picky = rule(lambda context: [HOLDS] if context.name == "web-7" else 1 / 0)
    install(hung=rule(hang), picky=picky)
    result = scan(world_of(hpas(100)), "shop")
    assert (hang.calls, len(caplog.records), result.headline) == (1, 2, "100 autoscalers: 1 held, 99 unknown.")
    assert (result.reports[0].target.name, len(failures(result.gaps))) == ("web-7", 2)
    assert all("didn't finish" in failures(each.unread)["plug-in hung"] for each in result.reports)


def test_hung_calls_do_not_pile_up(install, hang):
    install(hung=rule(hang))
    reports = [BUILT_IN["fine"]().ask() for _ in range(guard.MOST_HUNG + 1)]
    assert (hang.calls, "still hang" in failures(reports[-1].unread)["plug-in hung"]) == (guard.MOST_HUNG, True)


def test_without_plug_ins_a_scan_does_nothing_for_them(install, monkeypatch):
    install()
    for name in ("kind_of", "for_rule", "Batch", "amended"):
        monkeypatch.delattr(rules, name)
    assert len(scan(world_of(hpas(2)), "shop").reports) == 2


def test_a_playbook_answers_for_its_kind_or_says_that_there_is_no_such_target(install):
    answers = {"stuck": [NOTE, WAITS, HOLDS], "slow": [WAITS], "calm": [], "gone": None}
    install(queues=Playbook(kind="queue", explain=lambda context: answers[context.name]))
    reports = [BUILT_IN["fine"]().ask(f"queue/{name}") for name in ("stuck", "slow", "calm", "surprise")]
    assert [each.verdict for each in reports] == ["held", "waiting", "fine", "unknown"]
    assert (reports[1].ends_at, "KeyError" in report_json(reports[3])) == (WAITS.ends_at, True)
    with pytest.raises(BadInput, match="knows no queue/gone"):
        BUILT_IN["fine"]().ask("queue/gone")


def test_a_playbook_whose_pods_were_not_read_gives_neither_fine_nor_absent(install):
    install(queues=Playbook(kind="queue", explain=lambda each: [] if each.name == "calm" else None, reads_pods=True))
    assert ask(hpas(1), "queue/calm").verdict == "unknown"
    with pytest.raises(Unreachable, match="weren't read"):
        ask(hpas(1), "queue/gone")


def test_a_hung_playbook_leaves_the_answer_for_a_custom_workload_standing(install, hang):
    install(fleets=Playbook(kind="fleet", explain=hang))
    hpa = hpas(1)[0]
    hpa["spec"]["scaleTargetRef"] |= {"kind": "Fleet", "apiVersion": "example.com/v1"}
    report = ask([hpa], "fleet/web-0")
    assert (report.target.kind, list(failures(report.unread))) == ("Fleet", ["plug-in fleets"])


def test_in_a_confined_channel_plug_ins_see_only_its_namespaces(install):
    seen = []

    def look(context):
        seen.append(context)
        return []

    install(acme=rule(look), queues=Playbook(kind="queue", explain=look, reads_pods=True))
    whole = world_of([*BUILT_IN["fine"]().documents(), m.node("node-1"), m.pod("vault", "secrets", "node-1")])
    world = World("default", NOW, ScopedSource(whole.source, "shop".__eq__), whole.hpa_defaults)
    for typed in ("node/node-1", "web", "queue/a"):
        why(world.afresh(), parse_target([typed], "shop"))
    with pytest.raises(BadInput, match="may not ask"):
        why(world, parse_target(["queue/a"], "secrets"))
    assert [(each.kind, {pod.namespace for pod in each.pods}) for each in seen] == [
        ("workload", {"shop"}),
        ("queue", {"shop"}),
    ]
