"""What a fix restarts, what it counts against the cap, and which groups it concerns."""

import pytest
from msgspec.structs import replace

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT
from playbooks.fixes.build import build
from playbooks.fixes.kinds.asg_hooks import AnswerHooks
from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.fixes.kinds.workload_set_grace_period import SetGracePeriod
from playbooks.fixes.registry import removal_by
from playbooks.fixes.subjects import subjects_of
from playbooks.model import Gone, kinds
from playbooks.model.fix import Fix, FixRequest, Removal
from playbooks.model.kinds import Ref
from tests import manifests as m
from tests.playbooks.fixes.worlds import live
from tests.saved import Saved, world_of
from tests.saved_groups import DAY, SavedGroup

GROUP, POD = Ref("default", kinds.GROUP, "", "workers"), Ref("default", "Pod", "shop", "web")
HPA, CPU = Ref("default", kinds.HPA.name, "shop", "web"), m.resource("cpu", 80)
FREEING = SetFlag("scale-down-unneeded-time", "5m")


def is_restarted(documents):
    return isinstance(build(world_of(documents), FixRequest(HPA, SetGracePeriod(60))), Fix)


def rolling(most):
    return {"strategy": {"rollingUpdate": {"maxUnavailable": most}}}


@pytest.mark.parametrize(
    ("spec", "is_offered"),
    [
        (rolling(2), True),
        (rolling(3), False),
        (rolling("100%"), False),
        ({"strategy": {"type": "Recreate"}}, False),
        ({"template": None}, False),
    ],
    ids=str,
)
def test_a_template_is_changed_only_where_some_pods_stay_up(spec, is_offered):
    saved = Saved(3, CPU)
    saved.workload["spec"] |= spec
    assert is_restarted(saved.documents()) is is_offered


def test_a_workload_that_is_unread_or_of_an_unknown_kind_is_not_restarted():
    saved = Saved(3, CPU, kind="Fleet")
    assert not is_restarted([Saved(3, CPU).hpa])
    assert not is_restarted(saved.documents())


def test_the_cap_counts_the_pods_that_run_beyond_the_count_and_never_guesses():
    saved = Saved(5, CPU, minimum=5)
    fix = build(world_of(saved.documents()), FixRequest(HPA, SetBounds(2)))
    saved.workload["status"]["replicas"] = 7
    assert removal_by(world_of(saved.documents()), fix) == Removal(pods=5)
    with pytest.raises(Gone):
        removal_by(world_of([saved.hpa]), fix)


@pytest.mark.parametrize(
    ("state", "answer", "count"),
    [("Pending:Wait", "ABANDON", 1), ("Pending:Wait", "CONTINUE", 0), ("Terminating:Wait", "CONTINUE", 0)],
)
def test_the_cap_counts_only_instances_that_would_otherwise_stay(state, answer, count):
    saved = SavedGroup(1).hook().hook("drain", "TERMINATING")
    edit = AnswerHooks((saved.launch(DAY, state),), state, answer)
    assert removal_by(saved.world(), build(saved.world(), FixRequest(GROUP, edit))) == Removal(instances=count)


@pytest.mark.parametrize(
    ("edit", "count"),
    [(TagGroup((("k8s.io/cluster-autoscaler/node-template/label/pool", "cpu"),)), 0), (SetCapacity("minimum", 1), 2)],
)
def test_the_cap_counts_a_groups_setting_only_if_it_cannot_be_undone(edit, count):
    world = SavedGroup(3, minimum=2).world()
    assert removal_by(world, build(world, FixRequest(GROUP, edit))) == Removal(instances=count)


@pytest.mark.parametrize(
    ("is_reversible", "needs_groups", "concerns"), [(False, True, True), (True, True, False), (False, False, False)]
)
def test_a_flag_that_frees_nodes_concerns_every_group_that_may_be_protected(is_reversible, needs_groups, concerns):
    world = SavedGroup(1, flags=[]).world()
    fix = replace(build(world, FixRequest(GROUP, FREEING)), is_reversible=is_reversible)
    assert (GROUP in subjects_of(world, fix, needs_groups=needs_groups)) is concerns


def test_what_a_flag_frees_is_not_guessed_while_the_nodes_are_unread():
    saved = SavedGroup(1, flags=[])
    fix = build(saved.world(), FixRequest(GROUP, FREEING))
    with pytest.raises(Gone):
        removal_by(live(saved, "Node"), fix)


class TestAPodsFix:
    @pytest.fixture
    def saved(self):
        saved = SavedGroup(1, flags=[])
        saved.web = saved.pod("web", saved.serving[0])
        saved.web["metadata"]["annotations"] = {SAFE_TO_EVICT: "false"}
        return saved

    @pytest.fixture
    def fix(self, saved):
        return build(saved.world(), FixRequest(POD, AllowEviction()))

    def test_it_concerns_the_group_of_the_pods_node(self, saved, fix):
        assert GROUP in subjects_of(live(saved), fix, needs_groups=True)
        saved.web["spec"]["nodeName"] = None
        assert subjects_of(live(saved), fix, needs_groups=True) == (POD,)

    def test_a_failed_read_of_the_group_matters_only_where_groups_are_protected(self, saved, fix):
        assert GROUP not in subjects_of(live(saved, "Group"), fix, needs_groups=False)
        with pytest.raises(Gone):
            subjects_of(live(saved, "Group"), fix, needs_groups=True)
        assert GROUP not in subjects_of(saved.without("AutoScalingGroups").world(), fix, needs_groups=True)

    @pytest.mark.parametrize("denied", [[], ["Node"]], ids=["gone", "unread"])
    def test_its_reach_is_not_guessed_without_the_node(self, saved, fix, denied):
        with pytest.raises(Gone):
            subjects_of(live(saved.without("Node"), *denied), fix, needs_groups=True)
