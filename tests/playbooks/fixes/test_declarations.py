"""What every kind of fix must declare, held against what its fixes really do."""

import json
from dataclasses import MISSING, fields

import msgspec
import pytest

from bot.commands.questions import why
from playbooks.fixes.declaration import FixKind, Undoable
from playbooks.fixes.registry import FIX_KINDS, decode_edit, removal_by
from playbooks.model.fix import Fix
from playbooks.model.permission import AwsAction
from playbooks.model.steps import DeletePod, EvictPod, GroupCall, InstanceCall
from tests.lab.bot_process import IAM
from tests.saved import INCIDENTS, incident


@pytest.fixture(scope="module")
def offered():
    asked = [incident(folder) for folder in sorted(INCIDENTS.glob("*/*/"))]
    return [(world, fix) for world, target in asked for fix in why(world, target).fixes]


def test_no_part_of_a_declaration_has_a_default():
    assert {(each.default, each.default_factory) for each in fields(FixKind)} == {(MISSING, MISSING)}


def test_the_write_policy_grants_exactly_the_declared_aws_actions():
    granted = {
        action for each in json.loads((IAM / "write.json").read_text())["Statement"] for action in each["Action"]
    }
    assert granted == {need.name for kind in FIX_KINDS.values() for need in kind.needs if isinstance(need, AwsAction)}


def test_each_call_on_a_group_is_declared(offered):
    calls = [(fix.kind, step.operation) for _, fix in offered for step in fix.steps if isinstance(step, GroupCall)]
    assert calls
    for kind, operation in calls:
        assert operation in {
            need.name.partition(":")[2] for need in FIX_KINDS[kind].needs if isinstance(need, AwsAction)
        }


def test_a_fix_is_as_reversible_as_its_kind_says(offered):
    allowed = {Undoable.YES: {True}, Undoable.NO: {False}, Undoable.DEPENDS: {True, False}}
    assert [fix.kind for _, fix in offered if fix.is_reversible not in allowed[FIX_KINDS[fix.kind].undoable]] == []


def test_what_a_step_removes_counts_against_the_cap(offered):
    counted = [(fix, removal_by(world, fix)) for world, fix in offered if not fix.is_reversible]
    assert len({fix.kind for fix, _ in counted}) > 5
    for fix, removal in counted:
        ended = {step.ref for step in fix.steps if isinstance(step, InstanceCall) and step.action == "ABANDON"}
        assert removal.instances >= len(ended), fix.kind
        assert removal.pods or not any(isinstance(step, DeletePod | EvictPod) for step in fix.steps), fix.kind


def test_each_fix_opens_as_it_was_stored(offered):
    for _, fix in offered:
        assert msgspec.json.decode(msgspec.json.encode(fix), type=Fix, dec_hook=decode_edit).request == fix.request
