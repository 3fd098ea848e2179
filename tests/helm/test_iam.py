"""The IAM policies against the calls in the code. The `aws` fixture denies all others to every test."""

import ast
import json
from pathlib import Path
from typing import get_args

import bot
from bot.sources.aws_replies import READS
from playbooks.model.kinds import Ref
from playbooks.model.steps import GroupCall, GroupOperation, InstanceAction, InstanceCall
from tests.lab.bot_process import IAM, documented_actions

REF = Ref("lab", "Instance", "", "i-1")


def action(service, operation, *_):
    return f"{'elasticloadbalancing' if service == 'elbv2' else service}:{operation}"


def named_in_the_source(method):
    """The calls that don't come from a table."""
    for path in Path(bot.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == method:
                words = [each.value for each in node.args[:2] if isinstance(each, ast.Constant)]
                if len(words) == 2 and words[1] != "GetCallerIdentity":  # which needs no permission
                    yield action(*words)


def test_the_read_policy_grants_exactly_the_reads():
    reads = {action(each.service, each.operation) for each in READS.values()}
    assert sorted(documented_actions()[0]) == sorted(reads.union(named_in_the_source("pages")))


def test_the_write_policy_grants_exactly_the_steps():
    steps = [
        *(GroupCall(REF, "", operation, {}, ()) for operation in get_args(GroupOperation)),
        *(InstanceCall(REF, "", "", "", each, hook) for each in get_args(InstanceAction) for hook in ("", "hook")),
    ]
    writes = {action(*step.request) for step in steps}
    assert sorted(documented_actions()[1]) == sorted(writes.union(named_in_the_source("call_once")))


def test_every_write_is_scoped_by_tag():
    for statement in json.loads((IAM / "write.json").read_text())["Statement"]:
        assert statement["Condition"]["StringEquals"] == {"aws:ResourceTag/scalewhy": "writable"}


def test_an_update_of_a_group_may_not_change_what_it_launches():
    statements = json.loads((IAM / "write.json").read_text())["Statement"]
    (update,) = (each for each in statements if "autoscaling:UpdateAutoScalingGroup" in each["Action"])
    absent = {key.partition(":")[2] for key, is_absent in update["Condition"]["Null"].items() if is_absent == "true"}
    assert absent >= {"LaunchConfigurationName", "LaunchTemplateVersionSpecified", "ImageId", "VPCZoneIdentifiers"}
