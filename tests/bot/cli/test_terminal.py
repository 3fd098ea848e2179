import json
import sys

import pytest
import yaml

from tests import manifests as m
from tests import saved
from tests.lab import slack as stand_in
from tests.lab.bot_process import documented_rules
from tests.lab.incidents import three_replicas_for_days
from tests.lab.processes import free_port
from tests.saved import Saved

INCIDENTS = saved.INCIDENTS / "replicas"
STORY = str(INCIDENTS / "three-replicas-for-days" / "input")
CPU = m.resource("cpu", 80)


@pytest.fixture
def complaint(run):
    def one_line(*words, status=2, stdin=b""):
        found, out, error = run(*words, stdin=stdin)
        assert (found, out, error.count("\n")) == (status, "", 1), error
        return error

    return one_line


def piped(*documents):
    return json.dumps(documents).encode()


def test_the_first_sentence_is_the_answer(run):
    status, out, _ = run("why", "my-hpa", "--from", STORY)
    assert (status, out.splitlines()[0]) == (0, "my-ns/my-hpa is held at 3 replicas by memory, and will stay there.")
    assert "$ kubectl -n my-ns patch hpa/my-hpa" in out
    assert "as of 2026-12-14" in out  # dated by the saved samples


def test_a_healthy_hpa_gets_a_short_answer(run):
    _, out, _ = run("why", "checkout", "--from", INCIDENTS / "busy-checkout" / "input")
    assert out.startswith("shop/checkout is fine")
    assert len(out.splitlines()) <= 8


@pytest.mark.parametrize(
    "target",
    [
        "hpa/my-hpa",
        "HorizontalPodAutoscalers.autoscaling/my-hpa",
        "hpa/my-ns/my-hpa",
        "deployment.apps/my-deployment",
        "deploy my-deployment",
    ],
)
def test_kubectls_spellings_work(run, target):
    assert json.loads(run("why", *target.split(), "--from", STORY, "--json")[1])["verdict"] == "held"


def test_a_file_that_was_passed_over_is_named_beside_the_answer(run, tmp_path):
    (tmp_path / "pods.yaml").touch()
    status, out, error = run("why", "my-hpa", "--from", STORY, "--from", tmp_path, "--json")
    assert (status, json.loads(out)["verdict"], "pods.yaml is empty" in error) == (0, "held", True)


def test_a_bundle_saved_among_its_input_does_not_hide_later_edits(run, tmp_path):
    saved = Saved(3, CPU, cpu=61)
    (tmp_path / "all.json").write_bytes(piped(*saved.documents()))
    assert "is held" in run("why", "web", "--from", tmp_path, "--save", tmp_path / "incident")[1]
    saved.hpa["spec"]["minReplicas"] = 3
    (tmp_path / "all.json").write_bytes(piped(*saved.documents()))
    _, out, error = run("why", "web", "--from", tmp_path, "--save", tmp_path)
    assert ("minimum of 3" in out, "is a bundle's manifest" in error) == (True, True)
    assert "the rest in it isn't read: all.json and incident" in run("why", "web", "--from", tmp_path)[2]


def test_manifests_take_the_namespace_of_the_target(run):
    workload = m.workload("web", "", 3)
    assert run("why", "shop/web", "--from", "-", stdin=piped(workload))[1].startswith("shop/web is held")


@pytest.mark.parametrize("is_a_terminal", [True, False])
def test_progress_goes_only_to_a_terminal_and_is_wiped(run, plane, namespace, cluster, monkeypatch, is_a_terminal):
    plane.apply(m.hpa(m.workload("web", namespace, 1), CPU))
    monkeypatch.setattr("bot.cli.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("bot.commands.questions.TELL_EVERY", 1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_a_terminal)
    _, out, error = run("scan", "-n", namespace, "--json")
    assert len(json.loads(out)["reports"]) == 1
    assert error == "\r\x1b[Kscalewhy: judged 1 of 1 …\r\x1b[K" * is_a_terminal


def test_fail_on_sets_the_exit_status(run):
    assert [run("why", "my-hpa", "--from", STORY, "--fail-on", verdict)[0] for verdict in ("held", "waiting")] == [1, 0]


def test_a_scan_reports_every_hpa_the_worst_first(run):
    folders = [
        INCIDENTS / name / "input"
        for name in ("quiet-at-the-floor", "three-replicas-for-days", "paused-during-an-incident")
    ]
    sources = [word for folder in folders for word in ("--from", folder)]
    scanned = json.loads(run("scan", *sources, "--json")[1])
    assert [(each["target"], each["verdict"]) for each in scanned["reports"]] == [
        ("scaledobject/fulfilment/label-printer", "held"),
        ("hpa/my-ns/my-hpa", "held"),
        ("hpa/docs/docs-site", "fine"),
    ]
    assert run("scan", *sources, "-n", "docs")[1].startswith("1 autoscaler: 1 fine.")


def test_control_characters_from_a_cluster_do_not_reach_the_terminal(run):
    failure = m.condition("ScalingActive", False, "FailedGetResourceMetric", "\x1b]0;title\x07 oops")
    _, out, _ = run("why", "web", "--from", "-", stdin=piped(Saved(3, CPU).status(failure).hpa))
    assert "?]0;title? oops" in out


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["why", "my-hap", "--from", STORY], "Did you mean hpa/my-hpa -n my-ns?"),
        (["why", "my-hpa", "-n", "other", "--from", STORY], "Did you mean hpa/my-hpa -n my-ns?"),
        (["why", "sts/my-deployment", "--from", STORY], "Did you mean deploy/my-deployment"),
        (["why", "a,b=c", "--from", STORY], "is not a target"),
        (["why", "node/a", "--from", STORY], "No node/a in these files"),
        (["why", "x", "--from", "missing.yaml"], "missing.yaml: No such file"),
        (["why", "x", "--from", STORY, "--now", "noon"], "--now: 'noon'"),
        (["why", "x", "--from", STORY, "--cluster", "prod"], "No cluster named 'prod'"),
        (["why", "x", "--from", ""], "--from needs a file"),
        (["why", "x", "--from", "~nobody-at-all/x"], "No such file"),
        (["why"], "TARGET"),
        (["scan", "--form", "x"], "--form"),
    ],
)
def test_a_wrong_call_gets_one_line(complaint, words, expected):
    assert expected in complaint(*words)


def test_an_ambiguous_name_lists_the_choices(complaint):
    here, there = (m.workload("web", namespace, 2) for namespace in ("blue", "green"))
    assert "several namespaces: blue and green" in complaint("why", "web", "--from", "-", stdin=piped(here, there))
    twin = m.workload("web", "blue", 2, kind="StatefulSet")
    assert "deploy/web or sts/web" in complaint("why", "web", "--from", "-", stdin=piped(here, twin))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("approvals:\n  aprovers: [U1]", "approvals.aprovers: unknown key"),
        ("approvals:\n  approvers: ['@sam']", "approvals.approvers[0]: expected a Slack id"),
        ("approvals: {expire_after: soon}", "approvals.expire_after: expected a duration"),
        ("clusters: [{name: a, hpa_defaults: {tolerance: 10}}]", "clusters[0].hpa_defaults.tolerance"),
        ("clusters: [{name: a}, {name: a}]", "clusters: two clusters have the same name"),
        ("clusters: [{eks: prod, context: a}]", "clusters[0]: context and eks exclude each other"),
        ("approvals:\n\tapprovers: []", "line 2"),
        ("approvals: {second_person: always}\napprovals: {}", "line 2: the key approvals is repeated"),
        ("clusters: [{name: a, channels: [C1]}, {name: b, channels: [C1]}]", "two clusters have the channel C1"),
        ("approvals:", "SLACK_BOT_TOKEN: not set"),
    ],
)
def test_bad_settings_are_named_at_start_up(complaint, tmp_path, settings, expected):
    (tmp_path / "settings.yaml").write_text(settings)
    assert expected in complaint("serve", "--config", tmp_path / "settings.yaml")


@pytest.mark.parametrize(
    ("variable", "value", "status", "expected"),
    [
        ("SLACK_APP_TOKEN", "", 2, "Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET"),
        ("SLACK_APP_TOKEN", "xapp-hunter2", 2, "SLACK_APP_TOKEN: Slack refuses it (invalid_auth)"),
        ("SLACK_BOT_TOKEN", "xoxb-hunter2", 2, "SLACK_BOT_TOKEN: Slack refuses it (invalid_auth)"),
        ("SLACK_BOT_TOKEN", "“xoxb-hunter2”", 2, "SLACK_BOT_TOKEN: expected one word"),
        ("SCALEWHY_REDIS_URL", "redis://:hunter2@127.0.0.1:9/0?timeout=5", 2, "SCALEWHY_REDIS_URL: expected"),
        ("SCALEWHY_LISTEN", "3000", 2, "SCALEWHY_LISTEN: expected HOST:PORT"),
        ("SCALEWHY_REDIS_URL", "user:hunter2@localhost", 2, "SCALEWHY_REDIS_URL: expected redis://"),
        ("SCALEWHY_SLACK_API_URL", "http://127.0.0.1:9/api", 3, "Can't reach Slack at http://127.0.0.1:9/api"),
    ],
)
def test_a_bad_environment_is_named_without_its_secrets(
    complaint, slack, monkeypatch, variable, value, status, expected
):
    working = {
        "SLACK_BOT_TOKEN": stand_in.BOT_TOKEN,
        "SLACK_APP_TOKEN": stand_in.APP_TOKEN,
        "SCALEWHY_SLACK_API_URL": slack.api_url,
    }
    for name, setting in (working | {variable: value}).items():
        monkeypatch.setenv(name, setting)
    line = complaint("serve", status=status)
    assert (expected in line, "hunter2" in line) == (True, False)


def test_an_unreachable_cluster_is_named_by_its_address(complaint, plane, tmp_path, monkeypatch):
    assert "No kubeconfig" in complaint("why", "web", status=3)
    address = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "config").write_text(plane.kubeconfig.read_text().replace(plane.url, address))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    assert f"{address}: Connection refused" in complaint("why", "web", status=3)
    assert address in complaint("scan", status=3)
    assert "No context 'other'" in complaint("scan", "--context", "other")


def test_live_answers_shrink_to_what_may_be_read_and_name_the_rest(run, complaint, plane, namespace, monkeypatch):
    three_replicas_for_days(plane, namespace)

    def allow(rules, within=None):
        monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig_allowing(rules, within)))

    allow(documented_rules()[0])
    whole = json.loads(run("why", "checkout", "-n", namespace, "--json")[1])
    assert (whole["verdict"], whole["unread"]) == ("held", [])
    assert json.loads(run("scan", "-n", namespace, "--json")[1])["reports"] == [whole]

    allow([{"apiGroups": ["autoscaling"], "resources": ["horizontalpodautoscalers"], "verbs": ["list"]}], namespace)
    partial = json.loads(run("why", "checkout", "--json")[1])
    assert (partial["verdict"], partial["metrics"][0]["is_estimate"]) == ("held", True)
    assert f"denied: needs the permission to list pods in namespace {namespace}" in [
        each["reason"] for each in partial["unread"]
    ]

    allow([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "list"]}])
    assert json.loads(run("why", "deploy/checkout", "-n", namespace, "--json")[1])["verdict"] == "unknown"
    assert "list horizontalpodautoscalers.autoscaling" in complaint("why", "hpa/checkout", "-n", namespace, status=3)
    assert "list horizontalpodautoscalers.autoscaling" in complaint("scan", status=3)


def test_a_scan_that_finds_nothing_says_where_it_looked(run):
    assert run("scan", "-n", "my-sn", "--from", STORY)[1].startswith(
        "No HPAs in namespace my-sn of these files. Did you mean -n my-ns?"
    )
    unread = json.loads(run("scan", "--from", "-", "--json")[1])["unread"]
    assert unread[0]["source"] == "horizontalpodautoscalers.autoscaling"


def test_credentials_are_blamed_by_name_and_never_shown(run, complaint, plane, tmp_path, monkeypatch):
    kubeconfig = yaml.safe_load(plane.kubeconfig.read_text())
    token = kubeconfig["users"][0]["user"]["token"]
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))

    def log_in_with(**user):
        (tmp_path / "config").write_text(yaml.safe_dump(kubeconfig | {"users": [{"name": "admin", "user": user}]}))

    log_in_with(token=f"{token}\n")
    assert run("scan", "-n", "default")[0] == 0
    log_in_with(token=f"“{token}”")
    assert token not in complaint("scan", status=3)
    log_in_with(token="wrong")
    assert "rejects the credentials" in complaint("scan", status=3)
    log_in_with(exec={"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "false"})
    assert "credential plugin false failed" in complaint("scan", status=3)


def test_a_cluster_without_a_context_may_not_stand_for_another(complaint, plane, slack, tmp_path, monkeypatch):
    (tmp_path / "settings.yaml").write_text("clusters: [{name: prod, context: lab}, {name: staging}]")
    variables = {
        "SLACK_BOT_TOKEN": stand_in.BOT_TOKEN,
        "SLACK_SIGNING_SECRET": "x",
        "SCALEWHY_SLACK_API_URL": slack.api_url,
    }
    for name, setting in (variables | {"KUBECONFIG": str(plane.kubeconfig)}).items():
        monkeypatch.setenv(name, setting)
    assert "clusters[1].context: not set" in complaint("serve", "--config", tmp_path / "settings.yaml")
