"""Two properties of every saved incident: a refusal ends a promise, and less input never quietly reassures."""

import json
import random
import string
from datetime import timedelta

import pytest

from bot.commands.questions import scan, why
from bot.errors import Problem
from playbooks.judge.report import WORST_FIRST
from playbooks.model import kinds
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.unread import Gap, Unread
from tests.saved import INCIDENTS, incident

FOLDERS = sorted(INCIDENTS.glob("*/*/"))
WARNING = {"apiVersion": "v1", "kind": "Event", "type": "Warning"}


def reports_on(folder, *paths):
    world, target = incident(folder, *paths)
    return {each.target: each for each in (*scan(world, "").reports, why(world.afresh(), target))}


def refusals(world, report, words):
    """What its controller would write, as (file name, content)."""
    target, time = report.target, world.now.isoformat()
    about = {"kind": target.kind, "name": target.name, "namespace": target.namespace}
    event = WARNING | {"involvedObject": about, "message": words, "lastTimestamp": time}
    event["metadata"] = {"name": "refusal", "namespace": target.namespace or "default"}
    is_karpenters = bool(world.source.list(kinds.NODE_POOL, "")) and not isinstance(world.node_pools(), Unread)
    if target.kind == kinds.GROUP:
        activity = {"AutoScalingGroupName": target.name, "Description": words, "StatusCode": "Failed"}
        yield "more.json", {"Activities": [activity | {"StartTime": (world.now + timedelta(seconds=1)).isoformat()}]}
    elif target.kind == kinds.NODE.name and POOL_LABEL in world.node(target.name).metadata.labels:
        yield "more.json", event | {"reason": "Unheard", "source": {"component": "karpenter"}}
    elif target.kind == kinds.NODE.name:
        yield "more.json", event | {"reason": "ScaleDownFailed"}
        yield "more.log", f"I{world.now:%m%d %H:%M:%S}.0 1 cluster.go:1] node {target.name} cannot be removed: {words}"
    elif target.kind == kinds.POD.name and is_karpenters:
        yield "more.json", event | {"reason": "FailedScheduling", "source": {"component": "karpenter"}}
    elif target.kind == kinds.POD.name:
        yield "more.json", event | {"reason": "NotTriggerScaleUp", "type": "Normal"}
    elif target.kind == kinds.HPA.name:
        yield "more.json", event | {"reason": "Unheard"}


def test_a_refusal_in_unknown_words_never_leaves_the_verdict_waiting(tmp_path):
    chance, tried, unmoved = random.Random(15), [], []
    for folder in FOLDERS:
        world, _ = incident(folder)
        for report in (each for each in reports_on(folder).values() if each.verdict == "waiting"):
            words = " ".join("".join(chance.choices(string.ascii_lowercase, k=9)) for _ in range(4))
            for name, content in refusals(world, report, words):
                (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
                after = reports_on(folder, folder / "input", tmp_path / name)[report.target]
                tried.append(report.target.kind)
                if after.verdict != "held" or not any(words in each.summary for each in after.findings):
                    unmoved.append((folder.name, str(report.target), name, after.verdict))
    assert unmoved == []
    assert {kinds.GROUP, kinds.NODE.name, kinds.POD.name, kinds.HPA.name} <= set(tried)


def denying(world, lost):
    """Takes the kinds, AWS records and other reads with these names away."""

    def unless_lost(read, name_of):
        return lambda *asked, **more: (
            Unread(name, "denied", Gap.DENIED) if (name := name_of(*asked)) in lost else read(*asked, **more)
        )

    source, account = world.source, world.account.source
    source.list = unless_lost(source.list, lambda kind, *_: kind.name)
    source.pods_on = unless_lost(source.pods_on, lambda *_: kinds.POD.name)
    source.events = unless_lost(source.events, lambda *_: kinds.EVENT.name)
    source.autoscaler_log = unless_lost(source.autoscaler_log, lambda *_: "log")
    source.metric_values = unless_lost(source.metric_values, lambda *_: "metrics")
    account.find = unless_lost(account.find, lambda record, *_: record.__name__)
    return world


SOURCES = [*kinds.KINDS, "log", "metrics", "Group", "Activity", "Hook", "Policy", "Alarm", "ScheduledAction"]
SOURCES += ["Refresh", "Instance", "Console", "Nodegroup", "InstanceType"]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)
def test_taking_a_source_away_never_reassures_without_saying_what_was_unread(folder):
    world, target = incident(folder)
    whole, chance = why(world, target), random.Random(folder.name)
    methods = {
        name: getattr(world.source, name) for name in ("list", "pods_on", "events", "autoscaler_log", "metric_values")
    }
    find = world.account.source.find
    for lost in (*({each} for each in SOURCES), *(set(chance.sample(SOURCES, 5)) for _ in range(5))):
        vars(world.source).update(methods)
        world.account.source.find = find
        try:
            report = why(denying(world.through(world.source, world.account.source), lost), target)
        except Problem:
            continue  # the target itself was in that source
        if WORST_FIRST.index(report.verdict) > max(1, WORST_FIRST.index(whole.verdict)):
            assert lost & {each.source for each in report.unread}, (lost, whole.verdict, report.verdict)
