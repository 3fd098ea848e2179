import pytest

from tests.playbooks.rules.test_autoscaler_refuses import pending
from tests.saved import outcome
from tests.saved_groups import Pair, SavedGroup

UNKNOWN = ("unknown", "autoscaler.unmodelled")
USUAL = (
    "--v=4 --stderrthreshold=info --cloud-provider=aws --logtostderr=true --expander=least-waste --leader-elect=true"
)
USUAL += " --balance-similar-node-groups --max-empty-bulk-delete=20 --namespace=kube-system --kube-client-qps=50"


def named(report):
    assert outcome(report) == UNKNOWN
    return " ".join(report.findings[0].facts["things"])


@pytest.mark.parametrize(
    "flag",
    [
        "--scale-down-window=22-06",
        "--max-scale-down-parallelism=0",
        "--scheduler-config-file=/etc/scheduler.yaml",
        "--scale-down-unneeded-time=$(FROM_A_CONFIGMAP)",
    ],
)
def test_a_flag_that_is_not_replayed_is_named_instead_of_a_promise(flag):
    assert flag.partition("=")[0] in named(Pair(flag).why())


def test_the_usual_flags_leave_the_answer_committed():
    assert (Pair(*USUAL.split()).why().verdict, pending(*USUAL.split()).ask("pod/web").verdict) == (
        "waiting",
        "waiting",
    )


def test_a_flag_changes_no_answer_on_which_it_has_no_bearing():
    needed = Pair("--scheduler-config-file=/etc/scheduler.yaml")
    needed.here(cpu="3")
    assert needed.why().verdict == "fine"
    assert pending("--max-scale-down-parallelism=0").ask("pod/web").verdict == "waiting"


def test_a_group_is_not_called_fine_for_its_needed_nodes_while_one_is_unknown():
    saved = Pair("--scale-down-window=22-06")
    saved.node_of(saved.other)["metadata"]["annotations"] = {}
    saved.pod("busy", saved.other, requests={"cpu": "3"})
    assert (saved.ask().verdict, "fine" in saved.ask().headline) == ("unknown", False)


def test_another_cloud_and_a_device_claim_are_named():
    azure, claiming = Pair(), Pair()
    azure.node["spec"]["providerID"] = "azure:///subscriptions/0/virtualMachines/1"
    claiming.here(resourceClaims=[{"name": "gpu"}])
    assert ("azure" in named(azure.why()), "shop/web" in named(claiming.why())) == (True, True)


def test_a_custom_scheduler_is_named_until_the_autoscaler_has_acted_for_the_pod():
    saved = pending(schedulerName="volcano")
    assert "volcano" in named(saved.ask("pod/web"))
    assert saved.event(saved.waiting, "TriggeredScaleUp", "pod triggered scale-up").ask("pod/web").verdict == "waiting"


def test_a_lifecycle_state_or_a_policy_value_that_we_dont_know_is_named():
    odd_state = SavedGroup(2, minimum=2)
    odd_state.launch(3600, "Hibernating:Wait")
    odd_policy = SavedGroup(4).tracking(state="OK").policy("new", state="OK", PolicyType="QuantumScaling")
    assert ("Hibernating:Wait" in named(odd_state.ask()), "QuantumScaling" in named(odd_policy.ask())) == (True, True)
