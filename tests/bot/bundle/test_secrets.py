import json

import pytest

from bot.sources.bundle.consoles import withheld
from playbooks.views.launch.boot_log import BootLog
from tests import manifests as m
from tests.lab.incidents import slow_boot
from tests.saved import NOW, Saved
from tests.saved_groups import SCRIPT_FAILS, SavedGroup

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
PROGRAM = {
    "env": [{"name": "DSN", "value": "PLANTED-env"}],
    "command": ["serve", "PLANTED-command"],
    "args": ["--dsn=PLANTED-arg"],
    "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "X-Key", "value": "PLANTED-probe"}]}},
}


@pytest.fixture
def files(tmp_path):
    def options(documents, log=""):
        (folder := tmp_path / "input").mkdir()
        (folder / "all.json").write_text(json.dumps(documents))
        if log:
            (folder / "autoscaler.log").write_text(log)
        return "--from", folder, "--now", NOW.isoformat()

    return options


def test_a_workload_keeps_its_report_and_none_of_its_secrets(files, round_trip, saved_text):
    saved = Saved(4, m.external("s0-prometheus", m.value("10")), m.resource("cpu", 80)).external("s0-prometheus", 10)
    settings = {"threshold": "10", "serverAddress": "http://PLANTED-host", "password": "4815162342", "x": "PLANTED"}
    trigger = {"type": "prometheus", "metadata": settings | {"query": "p99_latency{tenant='PLANTED-query'}"}}
    failure = m.condition("Ready", True, message="dial postgres://app:PLANTED-url@db, run with --token PLANTED-flag")
    saved.under_keda(trigger, {"type": "cpu", "metadata": {"value": "80"}}, conditions=[failure])
    saved.status(rescaled=3600)
    saved.event(saved.hpa, "Noise", "Authorization: Token PLANTED-header, ghp_PLANTED0123456789abcdef")
    for spec in (saved.workload["spec"]["template"]["spec"], *(pod["spec"] for pod in saved.pods)):
        spec["containers"][0] |= PROGRAM
        spec["initContainers"] = [m.container("init") | PROGRAM]
    for each in (saved.workload, saved.hpa, saved.scaled_object, *saved.pods):
        tracking = f"shop:apps/{each['kind']}:shop/web"
        notes = {LAST_APPLIED: json.dumps(each), "example.com/config": "PLANTED-annotation"}
        each["metadata"]["annotations"] = notes | {"argocd.argoproj.io/tracking-id": tracking}
    names = {"apiVersion": "v1", "metadata": m.metadata("web", "shop")}
    saved.others += [names | {"kind": kind, "data": {"status": "PLANTED-data"}} for kind in ("Secret", "ConfigMap")]

    report = round_trip("web", *files(saved.documents()))
    assert report["findings"][0]["code"] == "hpa.load"  # the query says that pods don't share the figure
    assert ("ScaledObject" in saved_text(), "Noise" in saved_text()) == (True, True)
    assert ("PLANTED" in saved_text(), "4815162342" in saved_text()) == (False, False)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_group_keeps_its_report_and_none_of_its_secrets(files, round_trip, saved_text, is_wrapped):
    flags = ["--max-node-provision-time", "20m", "--api=PLANTED-a", "--other", "PLANTED-b", "-pPLANTED", "--pin=424242"]
    tags = {"join-token": "PLANTED-tag", "db": "mysql://root:PLANTED-url@db"}
    tags |= {"k8s.io/cluster-autoscaler/node-template/label/token": "PLANTED-label", "eks:repo": "git://a:PLANTED@git"}
    saved = SavedGroup(desired=1, flags=flags, tags=tags, LaunchTemplate={"LaunchTemplateId": "lt-1"})
    container = saved.autoscaler["spec"]["template"]["spec"]["containers"][0]
    if is_wrapped:
        container["command"] = ["sh", "-c", f"export A=PLANTED-shell; {' '.join(container['command'])}"]
    saved.launch(1500, console=f"[ 1.0] + export TOKEN=PLANTED-console\n{SCRIPT_FAILS}")
    saved.activity("Launching a new EC2 instance", 90_000, cause="a hook ran with --password PLANTED-cause")
    hook = {"LifecycleHookName": "h", "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"}
    saved.record("LifecycleHooks", **hook, NotificationMetadata="PLANTED-hook")
    template = {"LaunchTemplateId": "lt-1", "DefaultVersion": True, "LaunchTemplateData": {"UserData": "PLANTED-data"}}
    replies = [saved.aws, {"LaunchTemplateVersions": [template]}, *saved.replies]
    log = f"I{NOW:%m%d %H:%M:%S}.000000 1 main.go:1] calling with AWS_SECRET_ACCESS_KEY=PLANTED-log\n"

    assert round_trip("asg/workers", *files([*replies, *saved.objects], log))["verdict"] == "held"
    assert [each for each in ("jq: command not found", "20m", "calling with") if each not in saved_text()] == []
    assert ("PLANTED" in saved_text(), "424242" in saved_text()) == (False, False)


def test_a_fix_of_a_flag_repeats_none_of_the_other_arguments(files, round_trip, saved_text):
    saved = SavedGroup(serving=1, flags=["--scale-down-enabled=false", "--api=PLANTED", "--password", "PLANTED"])
    report = round_trip("asg/workers", *files([saved.aws, *saved.objects]))
    assert report["findings"][0]["fixes"][0]["kind"] == "autoscaler.set-flag"
    assert "PLANTED" not in json.dumps(report) + saved_text()


@pytest.mark.parametrize(
    "output", ["", "no stamps", slow_boot(200), slow_boot(500), SCRIPT_FAILS, "Kernel panic", "[ 3.25] retrying pull"]
)
def test_withheld_console_output_is_judged_as_the_real_one(output):
    real, stand_in = BootLog.parse(output), BootLog.parse(withheld(output))
    assert (real and real.withheld()) == (stand_in and stand_in.withheld())
