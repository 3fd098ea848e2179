"""The one redactor, and the outside text that passes through it."""

import pytest

from bot.commands.as_json import report_json
from playbooks.model.secrets import redact
from tests import manifests as m
from tests.saved import Saved, codes
from tests.saved_groups import SavedGroup

LEAKS = [
    "DB_PASS=hunter2x",
    "ran with --password hunter2x",
    "cloning with ghp_hunter2x0123456789abcdefABCDEF",
    "posting to https://hooks.slack.com/services/T0/B0/hunter2x",
    "posting to https://discord.com/api/webhooks/12/hunter2x",
    'config {"apiKey": "hunter2x"}',
    "dial postgres://app:hunter2x@db:5432",
    '"password" : "hunter2x"',
    '{"token":hunter2x}',
    '"password"= "hunter2x"',
    "token: 123-456-hunter2x",
    "api_key: 12345:hunter2x",
    '{"Authorization":["Basic hunter2x"]}',
    "secret_key_base=hunter2x",
    "ran with -password hunter2x",
]


@pytest.mark.parametrize("leak", LEAKS)
def test_no_answer_quotes_a_secret(leak):
    failing = m.condition("ScalingActive", False, "FailedGetExternalMetric", f"can't get metric jobs: {leak}")
    workload = Saved(4, m.external("jobs", m.average("10"))).status(failing)
    group = SavedGroup(serving=3).tracking(state="INSUFFICIENT_DATA", alarm={"StateReason": f"no data: {leak}"})
    launch = SavedGroup(desired=1).activity("Launching a new EC2 instance", 60, "Failed", message=f"failed: {leak}")
    told = [report_json(each.ask()) for each in (workload, group, launch)]
    assert [("hunter2x" in each, "[removed]" in each) for each in told] == [(False, True)] * 3


@pytest.mark.parametrize(
    "text",
    [
        "0/5 nodes are available: 2 node(s) had untolerated taint {key: dedicated}, topologyKey=zone",
        'secret "db-password" not found',
        "failed to refresh token: AccessDenied",
        "failed to call webhook: x509: certificate has expired",
        "failed to refresh cached credentials: ec2imds: GetMetadata failed",
        "node(s) had untolerated taint {dedicated-auth: team1}",
        "policy TargetTrackingCPUUtilization50PercentASG01ProdEU triggered",
        "arn:aws:secretsmanager:us-east-1:111122223333:secret:prod/db-AbCdEf",
        "image sha256:" + "0123456789abcdef" * 4,
    ],
)
def test_errors_and_names_survive(text):
    assert redact(text) == text


def test_a_discovery_tag_that_sounds_like_a_secret_is_still_judged_as_written():
    flag = "--node-group-auto-discovery=asg:tag=team=shop,kubernetes.io/cluster/prod-auth=owned"
    saved = SavedGroup(serving=3, flags=[], tags={"team": "shop", "kubernetes.io/cluster/prod-auth": "owned"})
    saved.autoscaler["spec"]["template"]["spec"]["containers"][0]["command"][1] = flag
    assert "node.not-autoscaled" not in codes(saved.ask(f"node/node-{saved.serving[0]}"))
