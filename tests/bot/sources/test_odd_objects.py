"""What the API server accepts is read. What still can't be decoded spoils only the reads that might hold it."""

import json
import shlex
import subprocess
from types import SimpleNamespace

import pytest

from bot.commands.prose import commands_for
from bot.commands.questions import scan, why
from bot.commands.targets import Target
from bot.errors import BadInput
from bot.sources.cluster.api import ApiError
from bot.sources.cluster.live import LiveSource
from playbooks.fixes.build import build
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.place import Place
from playbooks.model.unread import Gap
from tests import manifests as m
from tests.lab.incidents import stage, three_replicas_for_days
from tests.lab.programs import program
from tests.saved import Saved, outcome, world_of
from tests.saved_groups import SavedGroup


def test_objects_that_the_server_accepts_are_all_read(plane, namespace, cluster):
    three_replicas_for_days(plane, namespace)
    long, negative = (m.workload(name, namespace, 1) for name in ("long", "negative"))
    long["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 9999999999
    negative["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = -5
    plane.metrics.custom[namespace, "front", "hits"] = "5"
    mistyped = m.hpa(long, m.of_service("front", "hits", {"type": "Value", "averageValue": "10"}), minimum=1)
    stage(plane, long, mistyped, plane.metrics.usage[namespace], until="FailedGetObjectMetric")
    plane.apply(negative, m.hpa(negative, m.resource("cpu", 80), minimum=1))
    result = scan(cluster.world_for_scan(namespace), namespace)
    found = {report.target.name: outcome(report)[:2] for report in result.reports}
    assert (found["checkout"], found["long"]) == (("held", "hpa.memory-floor"), ("held", "hpa.metric-failing"))
    assert (len(found), result.gaps) == (3, [])


def test_a_live_object_that_cannot_be_decoded_is_named_and_spoils_no_other(plane, namespace, cluster):
    good, bad = (m.workload(name, namespace, 0) for name in ("good", "bad"))
    plane.apply(good, bad, m.scaled_object(good), m.scaled_object(bad, maxReplicaCount="many"))
    assert why(cluster.world(), Target("good", namespace=namespace)).verdict != "unknown"
    assert why(cluster.world(), Target("bad", kinds.DEPLOYMENT.name, namespace)).verdict == "unknown"
    result = scan(cluster.world_for_scan(namespace), namespace)
    assert [report.target.name for report in result.reports] == ["good"]
    assert [(gap.gap, f"{namespace}/bad" in gap.source) for gap in result.gaps] == [(Gap.UNDECODABLE, True)]


def test_a_saved_object_that_cannot_be_decoded_is_unknown_and_spoils_no_other():
    saved = Saved(3, m.resource("memory", 80), memory=61)
    saved.others.append(m.hpa(m.workload("other", "shop", 1), m.resource("cpu", 80), maximum="many"))
    verdicts = {each.target.name: each.verdict for each in scan(world_of(saved.documents()), "").reports}
    assert (verdicts, saved.ask().verdict) == ({"web": "held", "other": "unknown"}, "held")
    with pytest.raises(BadInput, match="maxReplicas"):
        saved.ask("hpa/other")


def test_a_pod_that_cannot_be_decoded_keeps_only_its_own_node_from_being_judged():
    saved = SavedGroup(serving=2, flags=[])
    saved.pod("odd", saved.serving[0], requests={"cpu": "1 core"})
    verdicts = [saved.ask(f"node/node-{each}").verdict for each in saved.serving]
    assert verdicts == ["unknown", "waiting"]


def served(documents):
    def call(_, path, query=None):
        if path not in documents:
            raise ApiError(404, "the server could not find the requested resource")
        return json.dumps(documents[path]).encode()

    return LiveSource(SimpleNamespace(call=call))


def test_a_kind_that_is_served_in_another_version_is_unread_and_not_absent():
    old = {
        "/apis/karpenter.sh": {"versions": [{"groupVersion": "karpenter.sh/v1beta1"}]},
        "/apis/karpenter.sh/v1beta1": {"resources": [{"name": "nodepools"}]},
    }
    assert "karpenter.sh/v1beta1" in served(old).list(kinds.NODE_POOL, "").reason
    assert served({}).list(kinds.NODE_POOL, "") == []


def test_a_list_that_expires_between_pages_is_read_anew(plane, namespace, cluster):
    plane.apply(*(m.workload(f"web-{number}", namespace, 0) for number in range(5)))

    def call(method, path, query):
        if "continue" in query:
            raise ApiError(410, "The provided continue parameter is too old")
        return cluster.api.call(method, path, query)

    found = LiveSource(SimpleNamespace(call=call), page_size=2).list(kinds.DEPLOYMENT, namespace)
    assert [each.name for each in found] == [f"web-{number}" for number in range(5)]


@pytest.mark.parametrize(
    "edit", [SetFlag("scale-down-enabled", "true"), SetFlag("scale-down-unneeded-time", "5m"), SetFlag("v", None)]
)
def test_the_printed_edit_of_a_flag_gives_the_line_that_the_button_would(lab_programs, tmp_path, edit):
    saved = SavedGroup(serving=1, flags=["--v", "4", "--scale-down-enabled=false", "--api=hunter2"])
    fix = build(saved.world(), FixRequest(Ref("default", kinds.GROUP, "", "workers"), edit))
    (command,) = commands_for(fix, Place())
    (tmp_path / "saved.json").write_text(json.dumps(saved.autoscaler))
    words = ["patch", "--local", "-f", tmp_path / "saved.json", "-o", "json", *shlex.split(command)[-3:]]
    patched = json.loads(subprocess.check_output([program("kubectl"), *words]))
    assert patched["spec"]["template"]["spec"]["containers"][0]["command"] == fix.steps[0].changes[-1].after
    assert "hunter2" not in command


@pytest.mark.parametrize(("damaged", "verdict"), [("own", "unknown"), ("another's", "fine")])
def test_only_a_workloads_own_undecodable_scaled_object_keeps_it_from_being_fine(damaged, verdict):
    saved = Saved(2, m.resource("cpu", 80)).under_keda({"type": "cpu", "metadata": {"value": "80"}})
    saved.others.append(m.scaled_object(m.workload("other", "shop", 1)))
    saved.others[0 if damaged == "own" else 1]["spec"]["maxReplicaCount"] = "many"
    assert saved.ask().verdict == verdict


def test_a_node_whose_group_cannot_be_decoded_is_not_promised_to_go():
    saved = SavedGroup(serving=2, flags=[])
    saved.group["MinSize"] = "few"
    assert saved.ask(f"node/node-{saved.serving[0]}").verdict == "unknown"


def test_a_policy_that_cannot_be_decoded_leaves_the_group_unknown():
    assert (
        SavedGroup(serving=3).tracking().record("ScalingPolicies", PolicyName="odd", Alarms=7).ask().verdict
        == "unknown"
    )
