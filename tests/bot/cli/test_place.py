"""An answer says which cluster it read, and its commands can't go to another."""

import json
import re
import shlex
import subprocess
from importlib.metadata import version

import pytest
import yaml

from bot.commands.as_json import report_json
from bot.commands.questions import scan, why
from bot.slack.messages import answers
from playbooks.model.place import Place
from tests.lab.incidents import three_replicas_for_days
from tests.lab.programs import program
from tests.saved import INCIDENTS, incident

CONTEXT = "eu prod's"  # kubectl takes any name


@pytest.fixture
def two_contexts(plane, tmp_path, monkeypatch):
    """The lab under CONTEXT, which isn't the current one. The current one has no server."""
    config = yaml.safe_load(plane.kubeconfig.read_text())
    config["contexts"][0]["name"] = CONTEXT
    config["clusters"].append({"name": "down", "cluster": {"server": "https://127.0.0.1:1"}})
    config["contexts"].append({"name": "staging", "context": config["contexts"][0]["context"] | {"cluster": "down"}})
    config["current-context"] = "staging"
    (path := tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("KUBECONFIG", str(path))


def commands_in(report):
    findings = report["findings"] + report["notes"]
    return [command for each in findings for owner in (each, *each["fixes"]) for command in owner["commands"]]


def test_a_printed_command_reaches_the_cluster_that_was_read(run, plane, namespace, two_contexts):
    _, hpa = three_replicas_for_days(plane, namespace)
    before = plane.get(hpa)["spec"]
    report = json.loads(run("why", "checkout", "-n", namespace, "--context", CONTEXT, "--json")[1])
    assert (report["context"], report["warning"]) == (CONTEXT, None)
    subprocess.run([program("kubectl"), *shlex.split(commands_in(report)[0])[1:]], check=True, timeout=30)
    assert plane.get(hpa)["spec"] != before


@pytest.mark.parametrize("question", [["why", "checkout"], ["scan"], ["what-if", "checkout", "min=1"]], ids=str)
def test_a_live_answer_names_its_context_and_says_first_that_now_brings_no_past(
    run, plane, namespace, two_contexts, question
):
    three_replicas_for_days(plane, namespace)
    words = (*question, "-n", namespace, "--context", CONTEXT)
    assert CONTEXT in run(*words)[1].split("\n\n")[-1].replace("\n", " ")
    dated = (*words, "--now", "2024-01-01T03:00:00Z")
    warning = json.loads(run(*dated, "--json")[1])["warning"]
    assert re.sub(r"\d", "", " ".join(run(*dated)[1].split())).startswith(re.sub(r"\d", "", warning))


def test_a_name_that_is_not_found_names_the_context_too(run, namespace, two_contexts):
    status, _, error = run("why", "nothing", "-n", namespace, "--context", CONTEXT)
    assert (status, CONTEXT in error) == (2, True)


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
def test_every_command_names_its_context_or_region(folder):
    world, target = incident(folder)
    world.place = Place(CONTEXT)
    for words in map(shlex.split, commands_in(json.loads(report_json(why(world, target))))):
        if words[0] == "kubectl":
            assert words[-1] == f"--context={CONTEXT}"
        if words[0] == "aws":
            regions = {f"--region={group.arn.split(':')[3]}" for group in world.account.groups() if group.arn}
            assert words[-1] in regions or not regions


def test_slack_answers_name_the_context():
    world, target = incident(INCIDENTS / "replicas" / "three-replicas-for-days")
    world.place = Place("prod-admin", "readonly")
    for message in (answers.answer(why(world, target), "U1", None), answers.scan_answer(scan(world, ""), "lab", "U1")):
        assert all(name in str(message.blocks[-1]) for name in ("prod-admin", "readonly"))


def test_the_version_is_the_installed_one(run):
    assert run("--version")[:2] == (0, f"scalewhy {version('scalewhy')}\n")
