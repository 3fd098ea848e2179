from types import SimpleNamespace

import pytest

from bot.changes.policy import check_approver
from bot.errors import BadInput, ChatDown
from bot.settings import Approvals
from tests import manifests as m
from tests.saved import Saved

PLAN = SimpleNamespace(fix=Saved(3, m.resource("cpu", 80), cpu=61).ask().fixes[0])  # hpa.set-target in shop


def members_of(group):
    if group == "SBROKEN":
        raise ChatDown("missing_scope")
    return {"SONCALL": ["U1"]}.get(group, [])


@pytest.mark.parametrize(
    "approvals",
    [
        {"approvers": ["U1"]},
        {"approvers": ["SBROKEN", "SONCALL"]},
        {"rules": [{"approvers": ["U1"], "clusters": ["default"], "namespaces": ["sh*"], "kinds": ["hpa.*"]}]},
    ],
)
def test_who_may_approve(approvals):
    assert check_approver(Approvals(**approvals), PLAN, "U1", members_of) is None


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
        check_approver(Approvals(**approvals), PLAN, "U1", members_of)
