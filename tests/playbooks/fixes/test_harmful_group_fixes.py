"""Fixes that would end more than they name: through zone rebalancing, under ECS, or past a group's operator."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.fixes.build import build
from playbooks.fixes.kinds.asg_clear_protection import ClearProtection
from playbooks.fixes.kinds.asg_hooks import AnswerHooks
from playbooks.fixes.kinds.asg_resume_process import ResumeProcess
from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.fixes.kinds.asg_terminate import TerminateInstances
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.fixes.kinds.node_annotate import UnmarkNode
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.fixes.safety.evictions import check_eviction
from playbooks.model import kinds
from playbooks.model.fix import Fix, FixRequest
from playbooks.model.kinds import Ref
from tests.saved import offers
from tests.saved_groups import DAY, SavedGroup, suspending

GROUP = Ref("default", kinds.GROUP, "", "workers")
ECS_HOOK = "ecs-managed-draining-termination-hook"


def spread(serving, waiting="", zones="abc", desired=None, member=(), **group):
    """Each letter is an instance in that zone."""
    desired = len(serving + waiting) if desired is None else desired
    saved = SavedGroup(0, desired, maximum=40, AvailabilityZones=[f"eu-west-1{each}" for each in zones], **group).hook()
    saved.serving = [
        saved.launch(DAY, ready_after=60, AvailabilityZone=f"eu-west-1{zone}", **dict(member)) for zone in serving
    ]
    saved.waiting = [saved.launch(1500, "Pending:Wait", AvailabilityZone=f"eu-west-1{zone}") for zone in waiting]
    return saved


def advice(report):
    return " ".join(line for finding in report.findings for line in finding.advice)


def built(saved, edit, target=GROUP):
    return build(saved.world(), FixRequest(target, edit))


def drain(saved):
    node = f"node-{saved.serving[0]}"
    return built(saved, DrainNodes((node,)), Ref("default", kinds.NODE.name, "", node))


@pytest.mark.parametrize(
    ("serving", "waiting", "zones", "is_offered"),
    [
        ("aaabbb", "ccc", "abc", False),
        ("aaabb", "b", "ab", True),
        ("aaab", "b", "ab", False),
        ("aabbc", "c", "abc", True),
        ("ab", "cc", "abc", True),
        ("abc", "aabbcc", "abc", True),
        ("aaa", "a", "ab", True),  # uneven already, and this takes from the fullest zone
        ("aaaa", "aa", "a", True),
    ],
)
def test_a_decrement_is_offered_only_where_it_leaves_no_zone_short(serving, waiting, zones, is_offered):
    report = spread(serving, waiting, zones).ask()
    assert offers(report) == (["asg.terminate", "asg.abandon"] if is_offered else ["asg.abandon"])
    assert ("--scaling-processes AZRebalance" in advice(report)) is not is_offered


def test_the_answer_names_only_the_instances_that_rebalancing_could_end():
    saved = spread("aab", "cc")
    told = advice(saved.ask())
    assert [name in told for name in saved.serving] == [True, True, False]


@pytest.mark.parametrize(
    "harmless", [suspending("AZRebalance"), {"member": {"ProtectedFromScaleIn": True}}], ids=["suspended", "protected"]
)
def test_a_decrement_is_offered_where_rebalancing_can_end_nothing(harmless):
    assert "asg.terminate" in offers(spread("aabb", "cc", **harmless).ask())


def test_a_difference_of_one_heavy_instance_is_no_imbalance():
    heavy = {"member": {"WeightedCapacity": "4"}, "zones": "ab"}
    assert "asg.terminate" in offers(spread("aab", "b", desired=13, **heavy).ask())
    assert "asg.terminate" not in offers(spread("aa", "b", desired=9, **heavy).ask())


@pytest.mark.parametrize(("desired", "is_offered"), [(4, False), (2, True), (0, True)])
def test_abandoning_without_a_replacement_counts_the_zones_after_the_scale_in(desired, is_offered):
    assert ("asg.abandon" in offers(spread("aabb", "cc", desired=desired).ask())) is is_offered


@settings(max_examples=40)
@given(st.text("abc", max_size=7), st.text("abc", min_size=1, max_size=5))
def test_a_decrement_that_is_offered_never_takes_from_a_zone_that_is_not_the_fullest(serving, waiting):
    saved = spread(serving, waiting)
    fix = built(saved, TerminateInstances(tuple(saved.waiting), "Pending:Wait", decrement=True))
    left = [serving.count(zone) for zone in "abc"]
    assert isinstance(fix, Fix) is all(max(left) - serving.count(zone) < 2 for zone in waiting)
    if isinstance(fix, Fix) and max(left) - min(left) < 2:
        zone_of, present = dict(zip(saved.waiting, waiting, strict=True)), list(serving + waiting)
        for name in dict.fromkeys(step.ref.name for step in fix.steps):
            assert present.count(zone_of[name]) == max(map(present.count, "abc"))
            present.remove(zone_of[name])


@pytest.mark.parametrize(
    ("serving", "desired", "suspended", "is_offered"),
    [
        ("aaaaa", 7, ["Launch"], False),
        ("aaa", 5, ["Launch"], True),  # the launches alone even it out
        ("aabb", 5, ["Launch"], True),
        ("abz", 4, ["Launch"], False),  # z is no longer one of the group's zones
        ("aaaaa", 7, ["Launch", "AZRebalance"], True),
        ("aaaaa", 7, ["Launch", "Terminate"], True),
        ("aaab", 4, ["AZRebalance"], False),
        ("aab", 3, ["AZRebalance"], True),
        ("aaaaa", 4, ["Terminate"], False),
        ("aaab", 3, ["Terminate"], True),  # the scale-in alone evens it out
        ("aaab", 4, ["ScheduledActions"], True),
    ],
)
def test_a_process_is_resumed_only_if_no_rebalancing_follows(serving, desired, suspended, is_offered):
    saved = spread(serving, zones="ab", desired=desired, **suspending(*suspended))
    outcome = built(saved, ResumeProcess(suspended[0]))
    assert isinstance(outcome, Fix) is is_offered
    assert is_offered or (outcome.is_advice and "AZRebalance" in outcome.reason)


@pytest.mark.parametrize(
    ("serving", "group", "is_offered"),
    [("baa", {}, False), ("aab", {}, True), ("baa", suspending("AZRebalance"), True)],
)
def test_a_node_is_not_drained_if_its_removal_would_unbalance_the_zones(serving, group, is_offered):
    saved = spread(serving, zones="ab", flags=[], **group)
    saved.pod("web", saved.serving[0], requests={"cpu": "100m"})
    outcome = drain(saved)
    assert isinstance(outcome, Fix) is is_offered
    assert is_offered or (outcome.is_advice and "AZRebalance" in outcome.reason)


def test_an_eviction_is_not_made_once_rebalancing_has_been_resumed():
    saved = spread("baa", zones="ab", flags=[], **suspending("AZRebalance"))
    pod = saved.pod("web", saved.serving[0], requests={"cpu": "100m"})
    pod["status"]["conditions"] = []  # no replacement is awaited for a pod that isn't Ready
    eviction = drain(saved).steps[-1]
    saved.node_of(saved.serving[0])["spec"]["unschedulable"] = True
    assert check_eviction(saved.world(), eviction) == ("", "")
    saved.group["SuspendedProcesses"] = []
    assert "AZRebalance" in check_eviction(saved.world(), eviction)[1]


@pytest.mark.parametrize(
    ("zones", "group", "warns"), [("ab", {}, True), ("a", {}, False), ("ab", suspending("AZRebalance"), False)]
)
def test_a_fix_that_lets_the_autoscaler_remove_nodes_warns_of_rebalancing(zones, group, warns):
    saved = spread(zones * 2, zones=zones, flags=[], minimum=2, **group)
    node, mark = f"node-{saved.serving[0]}", "cluster-autoscaler.kubernetes.io/scale-down-disabled"
    saved.node_of(saved.serving[0])["metadata"]["annotations"] = {mark: "true"}
    saved.pod("web", saved.serving[0])
    fixes = [
        built(saved, SetCapacity("minimum", 1)),
        built(saved, TagGroup((("k8s.io/cluster-autoscaler/staging", "owned"),))),
        built(saved, UnmarkNode(mark), Ref("default", kinds.NODE.name, "", node)),
        built(saved, AllowEviction(), Ref("default", kinds.POD.name, "shop", "web")),
    ]
    assert ["AZRebalance" in fix.risk for fix in fixes] == [warns] * 4


@pytest.mark.parametrize("age", [20, 9000])
@pytest.mark.parametrize(
    ("hooks", "tags", "is_offered"),
    [
        ([ECS_HOOK], {}, False),
        (["archive-logs", ECS_HOOK], {}, False),
        (["drain-tasks"], {"AmazonECSManaged": ""}, False),
        (["archive-logs"], {}, True),
    ],
)
def test_no_termination_hook_is_answered_while_ecs_may_be_draining(hooks, tags, is_offered, age):
    saved = SavedGroup(3, tags=tags)
    for hook in hooks:
        saved.hook(hook, "TERMINATING", default="CONTINUE")
    leaving = saved.launch(DAY, "Terminating:Wait")
    saved.activity(f"Terminating EC2 instance: {leaving}", age, "MidTerminatingLifecycleAction")
    report = saved.ask()
    assert (offers(report) == ["asg.continue"], "ECS" in advice(report)) == (is_offered, not is_offered)
    assert isinstance(built(saved, AnswerHooks((leaving,), "Terminating:Wait", "ABANDON")), Fix) is is_offered


def test_a_stuck_launch_is_still_abandoned_under_ecs_since_the_draining_hook_then_runs():
    saved = spread("ab", "c", tags={"AmazonECSManaged": ""}).hook(ECS_HOOK, "TERMINATING")
    assert "asg.abandon" in offers(saved.ask())


@pytest.mark.parametrize("operator", [{}, {"Operator": {"Principal": "batch.amazonaws.com"}}], ids=["own", "operated"])
def test_a_group_with_an_operator_gets_no_fix_and_the_answer_names_the_operator(operator):
    saved = spread("a", "b", minimum=1, member={"ProtectedFromScaleIn": True}, **suspending("HealthCheck"), **operator)
    waiting = tuple(saved.waiting)
    every_edit = [
        AnswerHooks(waiting, "Pending:Wait", "CONTINUE"),
        AnswerHooks(waiting, "Pending:Wait", "ABANDON", 1),
        TerminateInstances(waiting, "Pending:Wait", decrement=True),
        ClearProtection(tuple(saved.serving)),
        ResumeProcess("HealthCheck"),
        SetCapacity("maximum", 41),
        SetTimer("grace", 900),
        TagGroup((("k8s.io/cluster-autoscaler/enabled", "true"),)),
    ]
    assert [isinstance(built(saved, edit), Fix) for edit in every_edit] == [not operator] * len(every_edit)
    assert ("batch.amazonaws.com" in advice(saved.ask())) is bool(operator)


@pytest.mark.parametrize(("serving", "is_offered"), [("aaaabc", True), ("aaaaab", False)])
def test_protection_is_cleared_only_where_no_rebalancing_follows(serving, is_offered):
    saved = spread(serving, desired=3, member={"ProtectedFromScaleIn": True})
    fix = build(saved.world(), FixRequest(GROUP, ClearProtection(tuple(saved.serving))))
    assert isinstance(fix, Fix) is is_offered


def test_a_drain_is_judged_also_without_the_cordoned_nodes_that_may_stay():
    saved = spread("aaabb", zones="ab", flags=[])
    for each in saved.serving:
        saved.pod(f"web-{each}", each)
    saved.node_of(saved.serving[0])["spec"]["unschedulable"] = True
    node = f"node-{saved.serving[-1]}"
    refusal = build(saved.world(), FixRequest(Ref("default", kinds.NODE.name, "", node), DrainNodes((node,))))
    assert "AZRebalance" in refusal.reason
