"""The real command against the lab."""

import json
import subprocess

import pytest
import yaml

from tests import manifests as m
from tests.lab import slack as stand_in
from tests.lab.bot_process import APPROVER, SCALEWHY
from tests.lab.processes import sealed_environment


@pytest.fixture
def doctor(tmp_path, slack, redis_server, aws, bot_kubeconfig):
    def run(*flags, settings=None, **variables):
        (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings or {}))
        given = {"KUBECONFIG": bot_kubeconfig, "SCALEWHY_REDIS_URL": redis_server.url, **aws.environment}
        given |= {"SLACK_BOT_TOKEN": stand_in.BOT_TOKEN, "SLACK_APP_TOKEN": stand_in.APP_TOKEN}
        environment = sealed_environment(SCALEWHY_SLACK_API_URL=slack.api_url, **given | variables)
        command = [SCALEWHY, "doctor", "--config", tmp_path / "settings.yaml", *flags]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.stderr == ""
        print(done.stdout)
        return done

    return run


def failures(done):
    checks = [each for each in json.loads(done.stdout)["checks"] if each["status"] == "failed"]
    assert (done.returncode, all(each["remedy"] for each in checks)) == (1, True)
    return "\n".join(f"{each['finding']} {each['remedy']}" for each in checks)


def test_a_sound_set_up_is_ready_and_nothing_is_written(doctor, aws, slack):
    aws.add_group("workers", desired=1)
    done = doctor(settings={"approvals": {"approvers": [APPROVER]}})
    assert (done.returncode, done.stdout.startswith("scalewhy is ready"), aws.writes, slack.messages) == (
        0,
        True,
        [],
        [],
    )
    assert "Writes are allowed across the cluster for " in " ".join(done.stdout.split())


@pytest.mark.parametrize("is_confined", [True, False])
def test_credentials_that_could_run_anything_are_warned_of(doctor, plane, namespace, bot_kubeconfig, is_confined):
    deployment = m.workload("web", namespace, 0)
    plane.apply(deployment)
    anything = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    done = doctor("-n", namespace, KUBECONFIG=bot_kubeconfig if is_confined else plane.kubeconfig_allowing(anything))
    assert ("and so run anything" in " ".join(done.stdout.split())) != is_confined
    assert (plane.get(deployment)["metadata"]["generation"], plane.writes_by_scalewhy(namespace)) == (1, [])


def test_each_fault_is_named_with_its_remedy(doctor, plane, aws, slack, redis_server):
    slack.scopes.remove("files:write")
    aws.deny("ec2:GetConsoleOutput")
    redis_server.client.config_set("appendfsync", "everysec")
    reader = plane.kubeconfig_allowing([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    settings = {"approvals": {"approvers": [APPROVER]}}
    told = failures(doctor("--json", settings=settings, KUBECONFIG=reader, SLACK_APP_TOKEN="xapp-wrong"))
    wanted = ("app token", "files:write", "appendfsync always", "list horizontalpodautoscalers", "ec2:GetConsoleOutput")
    assert ([each for each in wanted if each not in told], "xapp-wrong" in told) == ([], False)


def test_a_missing_metrics_api_and_strangers_in_the_settings_fail(doctor, plane, namespace, slack, redis_server):
    slack.users["U0GUEST"] = {"is_restricted": True}
    redis_server.client.config_set("requirepass", "p@ss/word")
    settings = {"approvals": {"approvers": ["U0GUEST", "S0NONE"]}, "digests": [{"channel": "C0ELSEWHERE"}]}
    settings["clusters"] = [{"name": "lab"}, {"name": "typo", "context": "nope"}]
    plane.apply(m.hpa(m.workload("web", namespace, 1), m.resource("cpu", 80)))
    plane.metrics.lists_pods = False
    try:
        told = failures(doctor("--json", settings=settings))
    finally:
        plane.metrics.lists_pods = True
    wanted = (
        "U0GUEST is a guest",
        "S0NONE",
        "C0ELSEWHERE",
        "SCALEWHY_REDIS_PASSWORD",
        "No context 'nope'",
        "metrics-server",
    )
    assert [each for each in wanted if each not in told] == []
    assert "takes writes" in doctor(SCALEWHY_REDIS_PASSWORD="p@ss/word\n", SLACK_BOT_TOKEN="").stdout


def test_a_socket_that_does_not_open_fails(doctor, slack):
    slack.takes_sockets = False
    assert "opens no socket" in failures(doctor("--json"))


def test_a_redis_like_elasticache_is_a_warning(doctor, redis_server):
    redis_server.client.config_set("appendonly", "no")
    redis_server.client.execute_command("ACL", "SETUSER", "default", "-config")
    checks = json.loads(doctor("--json", settings={"approvals": {"approvers": [APPROVER]}}).stdout)["checks"]
    assert [each["status"] for each in checks if each["area"] == "Redis"] == ["ok", "warning"]
