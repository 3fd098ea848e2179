import pytest

from tests import manifests as m
from tests.saved import NOW, ago, codes, offers, outcome
from tests.saved_groups import DAY, SavedGroup

POOL = {"karpenter.sh/nodepool": "default"}
KARPENTER = {"name": "controller", "image": "example.com/karpenter/controller:1.8.1"}


class Pool(SavedGroup):
    """A NodePool with two nodes, a and b, the first of which runs one small pod."""

    def __init__(self, quiet_for=60, template=None, limits=None, **disruption):
        super().__init__()
        self.without("AutoScalingGroups")
        spec = {"disruption": disruption, "template": template, "limits": limits}
        self.pool = self.add("NodePool", "default", spec=spec, status={"resources": {"cpu": "8"}})
        for name in "ab":
            self.objects.append(m.node(f"node-{name}", f"i-0{name * 8}", POOL | {"karpenter.sh/initialized": "true"}))
            self.claim(name, m.condition("Initialized", True), nodeName=f"node-{name}", lastPodEventTime=ago(quiet_for))
        self.web = self.pod("web", "a")

    def add(self, kind, name, age=DAY, **parts):
        metadata = {"name": name, "labels": POOL, "creationTimestamp": ago(age)}
        self.objects.append({"apiVersion": "karpenter.sh/v1", "kind": kind, "metadata": metadata, **parts})
        return self.objects[-1]

    def claim(self, name, *conditions, age=DAY, **status):
        return self.add("NodeClaim", f"claim-{name}", age, status={"conditions": list(conditions), **status})

    def why(self):
        return self.ask("node/node-a")

    def pending(self, **spec):
        self.pod("job", **spec)
        return self.ask("pod/job")


@pytest.mark.parametrize(("cpu", "others_cpu"), [("100m", "100m"), ("100m", "3950m"), ("2500m", "100m")])
def test_a_broken_claim_is_named_in_place_of_prices(cpu, others_cpu):
    saved = Pool(quiet_for=DAY)
    saved.pod("db", "a", requests={"cpu": cpu}, volumes=[saved.claimed(deletionTimestamp=ago(DAY))])
    saved.pod("big", "b", requests={"cpu": others_cpu})
    report = saved.why()
    assert (report.verdict, codes(report)) == ("held", ["node.no-room"])
    assert report.headline.endswith("its volume claim data is being deleted.")


@pytest.mark.parametrize("cpu", ["100m", "1500m"])
def test_a_broken_claim_holds_its_node_though_no_other_node_was_saved(cpu):
    saved = Pool(quiet_for=DAY)
    saved.pod("db", "a", requests={"cpu": cpu}, volumes=[saved.claimed(deletionTimestamp=ago(DAY))])
    saved.objects.remove(saved.node_of("b"))
    report = saved.why()
    assert outcome(report) == ("held", "node.no-room")
    assert report.findings[0].summary.endswith("fits nowhere else: its volume claim data is being deleted.")


def test_the_timer_ends_after_the_last_pod_event():
    report = Pool(consolidateAfter="10m").why()
    assert (outcome(report), (report.ends_at - NOW).total_seconds()) == (("waiting", "karpenter.timer"), 540)


@pytest.mark.parametrize(
    ("budgets", "verdict", "hours"),
    [
        ([{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}], "waiting", 5),
        (
            [
                {"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"},
                {"nodes": "0", "schedule": "0 17 * * *", "duration": "1h"},
            ],
            "waiting",
            6,
        ),
        ([{"nodes": "0", "schedule": "@daily", "duration": "24h"}], "held", None),
    ],
)
def test_a_budget_holds_until_its_windows_have_closed(budgets, verdict, hours):
    report = Pool(budgets=budgets).why()
    assert outcome(report) == (verdict, "karpenter.budget")
    assert (report.ends_at and (report.ends_at - NOW).total_seconds() / 3600) == hours


@pytest.mark.parametrize(
    "budget", [{"nodes": "0", "reasons": ["Drifted"]}, {"nodes": "0", "schedule": "0 1 * * *", "duration": "1h"}]
)
def test_a_budget_for_another_reason_or_time_holds_nothing(budget):
    assert "karpenter.budget" not in codes(Pool(budgets=[budget]).why())


def test_an_unready_node_uses_the_budget_up():
    saved = Pool()
    saved.node_of("b")["status"]["conditions"][0]["status"] = "False"
    assert "is used up by node-b" in saved.why().headline


@pytest.mark.parametrize(("value", "verdict"), [("true", "held"), ("30m", "waiting")])
def test_a_pod_may_opt_out_for_good_or_for_a_time(value, verdict):
    saved = Pool()
    saved.web["metadata"]["annotations"], saved.web["status"]["startTime"] = (
        {"karpenter.sh/do-not-disrupt": value},
        ago(60),
    )
    assert (outcome(saved.why()), bool(offers(saved.why()))) == (
        (verdict, "karpenter.do-not-disrupt"),
        verdict == "held",
    )


def test_a_pool_and_a_claim_are_explained_by_their_nodes():
    saved = Pool(consolidateAfter="Never")
    assert {codes(saved.ask(target))[0] for target in ("nodepool/default", "nodeclaim/claim-a", "i-0aaaaaaaa")} == {
        "karpenter.policy"
    }


def test_a_node_beside_karpenters_is_not_autoscaled():
    saved = Pool()
    saved.objects.append(m.node("static", "i-0cccccccc"))
    assert outcome(saved.ask("node/static")) == ("held", "node.not-autoscaled")


def test_a_pending_pod_meets_the_pools_limit():
    report = Pool(limits={"cpu": "8"}).pending()
    assert (outcome(report), report.headline.endswith("cpu limit of 8.")) == (("held", "launch.at-max"), True)


@pytest.mark.parametrize(
    ("template", "code"),
    [
        ({"taints": [{"key": "gpu", "effect": "NoSchedule"}]}, "launch.taint"),
        (
            {"requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]},
            "launch.template-mismatch",
        ),
    ],
)
def test_a_pending_pod_is_held_against_the_pools_template(template, code):
    assert codes(Pool(template={"spec": template}).pending(nodeSelector={"kubernetes.io/arch": "arm64"})) == [code]


@pytest.mark.parametrize(
    ("conditions", "age", "code"),
    [
        ([m.condition("Launched", True)], 60, "launch.in-progress"),
        ([m.condition("Launched", True)], 1000, "launch.unregistered"),
        ([m.condition("Launched", "Unknown", "VCPULimitExceeded", "over the vCPU limit")], 60, "launch.quota"),
    ],
)
def test_a_pending_pod_is_explained_from_the_open_claim(conditions, age, code):
    saved = Pool()
    saved.claim("new", *conditions, age=age)
    assert codes(saved.pending()) == codes(saved.ask("nodeclaim/claim-new")) == [code]


def test_an_event_from_before_the_last_pod_came_says_nothing_now():
    saved = Pool()
    saved.web["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1300m"
    saved.web["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    saved.event(saved.node_of("a"), "Unconsolidatable", "Can't replace with a cheaper node", 3000)
    assert outcome(saved.why()) == ("held", "karpenter.do-not-disrupt")


def test_a_karpenter_that_is_down_holds_nodes_and_pods_alike():
    saved = Pool()
    saved.objects.append(m.workload("provisioner", "kube-system", 0, KARPENTER))
    assert codes(saved.why())[0] == codes(saved.pending())[0] == "autoscaler.absent"


def test_the_node_that_runs_karpenter_is_fine_and_never_drained():
    saved = Pool()
    saved.objects.append(m.node("node-system", "i-0cccccccc"))
    saved.pod("provisioner-1", "system", "kube-system", containers=[KARPENTER])
    assert (saved.ask("node/node-system").verdict, offers(saved.ask("node/node-system"))) == ("fine", [])


def test_a_pod_or_deployment_that_is_only_named_like_karpenter_is_not_karpenter():
    saved = Pool()
    saved.objects += [m.node("node-system", "i-0cccccccc"), m.workload("old-karpenter", "kube-system", 0)]
    saved.pod("karpenter-cleanup-1", "system")
    assert outcome(saved.ask("node/node-system")) == ("held", "node.not-autoscaled")
    assert "autoscaler.absent" not in codes(saved.why())


def test_a_termination_grace_period_ends_what_blocks_a_drain():
    saved = Pool()
    saved.web["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    saved.node_of("a")["metadata"]["deletionTimestamp"] = ago(1800)
    next(each for each in saved.objects if each["kind"] == "NodeClaim")["spec"] = {"terminationGracePeriod": "1h"}
    report = saved.why()
    assert (report.verdict, (report.ends_at - NOW).total_seconds(), offers(report)) == ("waiting", 1800, [])


def test_one_pool_at_its_limit_holds_no_pod_that_another_could_take():
    saved = Pool(limits={"cpu": "8"})
    saved.add("NodePool", "spare")
    assert "launch.at-max" not in codes(saved.pending())


def test_a_past_failure_to_register_holds_only_where_a_node_is_wanted():
    saved = Pool()
    saved.pool["status"]["conditions"] = [m.condition("NodeRegistrationHealthy", False)]
    assert "launch.rejected" not in codes(saved.ask("nodepool/default"))
    assert outcome(saved.pending()) == ("held", "launch.rejected")
