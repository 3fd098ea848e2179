from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from bot.changes.policy import approvers_of, check_approver, check_second_person, lapse_of_approval, protection_of
from bot.errors import BadInput, BadUsage, ChatDown
from bot.settings import Approvals
from playbooks.fixes.build import build
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from tests import manifests as m
from tests.saved import Saved
from tests.saved_groups import SavedGroup

PLAN = SimpleNamespace(fix=Saved(3, m.resource("cpu", 80), cpu=61).ask().fixes[0])  # hpa.set-target in shop


def members_of(group):
    if group == "SBROKEN":
        raise ChatDown("missing_scope")
    return {"SONCALL": ["U1"]}.get(group, [])


DIRECTORY = SimpleNamespace(members_of=members_of, standing_of=lambda _: "")


@pytest.mark.parametrize(
    "approvals",
    [
        {"approvers": ["U1"]},
        {"approvers": ["SBROKEN", "SONCALL"]},
        {"rules": [{"approvers": ["U1"], "clusters": ["default"], "namespaces": ["sh*"], "kinds": ["hpa.*"]}]},
    ],
)
def test_who_may_approve(approvals):
    assert check_approver(Approvals(**approvals), PLAN, "U1", DIRECTORY) in ("U1", "SONCALL")


@pytest.mark.parametrize(
    "approvals",
    [
        {},
        {"approvers": ["U2", "SOTHERS"]},
        {"approvers": ["SBROKEN"]},
        {"rules": [{"approvers": ["U1"], "clusters": ["prod"]}]},
        {"rules": [{"approvers": ["U1"], "namespaces": ["billing"]}]},
        {"rules": [{"approvers": ["U1"], "kinds": ["pod.*"]}]},
        {"rules": [{"approvers": ["U1"], "groups": ["gpu-workers"]}]},
    ],
)
def test_who_may_not(approvals):
    with pytest.raises(BadInput, match="not an approver"):
        check_approver(Approvals(**approvals), PLAN, "U1", DIRECTORY)


@pytest.mark.parametrize(
    ("scope", "covers_group", "covers_both"),
    [
        ({}, True, True),
        ({"groups": ["work*"]}, True, False),
        ({"groups": ["other"]}, False, False),
        ({"clusters": ["other"]}, False, False),
        ({"namespaces": ["*"]}, False, False),
        ({"kinds": ["asg.*"]}, True, False),
        ({"groups": ["workers"], "namespaces": ["kube-system"]}, True, True),
    ],
)
def test_a_rule_must_cover_every_system_that_a_groups_fix_writes_to(scope, covers_group, covers_both):
    approvals = Approvals(rules=[{"approvers": ["U1"], **scope}])
    world = SavedGroup(flags=["--max-node-provision-time=10m"]).world()
    target = Ref("default", kinds.GROUP, "", "workers")
    alone, both = (build(world, FixRequest(target, SetTimer("grace", seconds, 300))) for seconds in (500, 900))
    assert (len(alone.steps), len(both.steps)) == (1, 2)
    assert [bool(approvers_of(approvals, fix)) for fix in (alone, both)] == [covers_group, covers_both]


def proposed_by_u1(is_reversible, **more):
    fix = replace(PLAN.fix, is_reversible=is_reversible)
    return SimpleNamespace(id="lab:1", fix=fix, proposed_by="U1", concerns=(), **more)


@pytest.mark.parametrize(
    ("approvals", "is_reversible", "reason", "refusal"),
    [
        ({}, True, "", None),
        ({}, False, "", BadInput),
        ({"second_person": "always"}, True, "", BadInput),
        ({"second_person": "never"}, False, "", None),
        ({"break_glass": True}, False, "", BadUsage),
        ({"break_glass": True}, False, "nobody answers", None),
        ({"break_glass": True}, True, "nobody answers", BadInput),
    ],
)
def test_who_may_approve_their_own_change(approvals, is_reversible, reason, refusal):
    with pytest.raises(BadInput) if refusal else nullcontext() as raised:
        check_second_person(Approvals(**approvals), proposed_by_u1(is_reversible), "U1", reason)
    assert (raised and raised.type) is refusal


def test_switching_break_glass_on_does_not_make_up_for_a_second_person():
    plan = proposed_by_u1(False, decided_by="U1", approved_as="U1", break_glass="")
    assert lapse_of_approval(Approvals(approvers=["U1"], break_glass=True), plan, DIRECTORY)


def test_an_approval_through_a_user_group_that_is_still_listed_needs_no_word_from_slack():
    plan = proposed_by_u1(False, decided_by="U2", approved_as="SBROKEN")
    assert not lapse_of_approval(Approvals(approvers=["SBROKEN"]), plan, DIRECTORY)


@pytest.mark.parametrize(
    ("protected", "expected"), [("namespaces", [True, False, False]), ("groups", [False, True, False])]
)
def test_protection_covers_only_its_own_kind_of_object(protected, expected):
    refs = [Ref("lab", "Pod", "shop", "web"), Ref("lab", kinds.GROUP, "", "web"), Ref("lab", "Node", "", "web")]
    assert [bool(protection_of(Approvals(protected={protected: ["*"]}), [ref])) for ref in refs] == expected
