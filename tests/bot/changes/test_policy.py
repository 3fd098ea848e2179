from types import SimpleNamespace

import pytest

from bot.changes.policy import approvers_of, check_approver
from bot.errors import BadInput, ChatDown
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
