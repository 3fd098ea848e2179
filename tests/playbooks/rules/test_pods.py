from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from playbooks.controllers.replica_set import DELETION_COST
from playbooks.views.workload.placement import OUR_COST
from tests import manifests as m
from tests.saved import Saved, ago, codes, notes, offers, outcome

ZONE = "topology.kubernetes.io/zone"


def seated(nodes, minimum, spread=False):
    """An idle workload. Each node is (its pods, its zone, whether something else keeps it)."""
    saved = Saved(sum(count for count, _, _ in nodes), m.resource("cpu", 80), cpu=1, minimum=minimum, maximum=50)
    pods = iter(saved.pods)
    for number, (count, zone, is_shared) in enumerate(nodes):
        saved.others.append(m.node(f"node-{number}", labels={ZONE: zone}))
        saved.others += [m.pod(f"db-{number}", "shop", f"node-{number}")] * is_shared
        for pod in (next(pods) for _ in range(count)):
            pod["spec"]["nodeName"] = f"node-{number}"
            pod["spec"]["topologySpreadConstraints"] = [{"topologyKey": ZONE, "maxSkew": 1}] * spread
    return saved


def apply(saved, fix):
    for step in fix.steps:
        pod = next(each for each in saved.pods if each["metadata"]["name"] == step.ref.name)
        for change in step.changes:
            values = change.after if len(change.path) == 2 else {change.path[2]: change.after}
            pod["metadata"]["annotations"] = pod["metadata"].get("annotations", {}) | values


def test_a_scale_in_that_empties_what_it_can_is_not_blamed():
    assert "pods.removal-order" not in codes(seated([(2, "a", False), (1, "a", True), (1, "a", True)], 2).ask())


def test_nodes_whose_other_pods_were_not_saved_prove_nothing():
    assert "pods.removal-order" not in codes(seated([(3, "a", False), (1, "a", False)], 2).ask())


def test_a_node_is_not_emptied_at_the_price_of_the_last_pod_in_a_second_zone():
    assert "pods.removal-order" not in codes(seated([(3, "a", True), (1, "b", False)], 3).ask())


def test_preferred_affinity_is_called_out_as_no_help():
    saved = seated([(3, "a", True), (1, "a", False)], 3)
    for pod in saved.pods:
        pod["spec"]["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}}
    assert (codes(saved.ask())[0], notes(saved.ask())) == ("pods.removal-order", ["advice.no-effect"])


def test_our_stale_costs_are_cleared_and_other_peoples_are_left():
    saved = seated([(3, "a", True)], 3)
    saved.pods[0]["metadata"]["annotations"] = {DELETION_COST: "-100", OUR_COST: "-100"}
    saved.pods[1]["metadata"]["annotations"] = {DELETION_COST: "-5", OUR_COST: "-100"}
    report = saved.ask()
    assert (report.verdict, codes(report)[-1], offers(report)) == ("fine", "pods.stale-cost", ["pod.set-deletion-cost"])
    assert [step.ref.name for step in report.fixes[0].steps] == ["web-0"]


def test_someones_own_positive_cost_is_respected():
    saved = seated([(3, "a", True), (1, "a", False)], 3)
    saved.pods[3]["metadata"]["annotations"] = {DELETION_COST: "1000"}
    assert offers(saved.ask()) == []


def test_a_large_scale_in_gets_as_many_nodes_as_one_card_can_show():
    saved = seated([(4, "a", True)] * 5 + [(3, "a", False)] * 10, 20)
    assert saved.ask().fixes[0].summary == "Make scale-in empty 8 nodes"


def after_a_rescale(minimum, cpu):
    saved = seated([(2, "a", True), (1, "a", False)], minimum)
    for sample in saved.samples:
        sample["containers"][0]["usage"]["cpu"] = cpu
    return saved.status(rescaled=600)


def test_nodes_are_left_behind_only_by_a_scale_in():
    assert outcome(after_a_rescale(2, "80m").ask()) == ("fine", "hpa.load")
    report = after_a_rescale(3, "1m").ask()
    assert (codes(report), offers(report)) == (["pods.left-behind", "hpa.at-min"], ["node.drain", "node.label"])


def test_nodes_left_behind_are_listed_by_name_whichever_is_newest():
    saved = seated([(2, "a", True), (1, "a", False), (1, "a", False)], 4).status(rescaled=600)
    for age, node in enumerate(reversed([each for each in saved.others if each["kind"] == "Node"]), 3600):
        node["metadata"]["creationTimestamp"] = ago(age)
    report = saved.ask()
    assert report.findings[0].summary.startswith("node-1 and node-2 run nothing but web-2 and web-3")
    assert report.fixes[0].effect.done_when.nodes == ("node-1", "node-2")


def test_a_node_is_left_behind_all_the_more_when_its_pod_cannot_be_evicted():
    saved = after_a_rescale(3, "1m")
    saved.pods[2]["spec"]["volumes"] = [{"name": "tmp", "emptyDir": {}}]
    report = saved.ask()
    assert (codes(report)[0], offers(report)) == ("pods.left-behind", ["workload.allow-eviction", "pod.allow-eviction"])


@given(
    st.lists(st.tuples(st.integers(1, 3), st.sampled_from("abc"), st.booleans()), min_size=2, max_size=6),
    st.integers(2, 8),
)
def test_the_costs_do_what_the_card_says_and_never_worsen_the_spread(nodes, minimum):
    saved = seated(nodes, minimum, spread=True)
    for fix in (each for each in saved.ask().fixes if each.kind == "pod.set-deletion-cost"):
        apply(saved, fix)
        report = saved.ask()
        left = [name for tie in report.removed_first for name in tie][-minimum:]
        destinations = [int(pod["spec"]["nodeName"][5:]) for pod in saved.pods if pod["metadata"]["name"] in left]
        before, after = Counter(), Counter(nodes[at][1] for at in destinations)
        for count, zone, _ in nodes:
            before[zone] += count
        assert max(after.values()) - min(after[zone] for zone in before) <= max(
            1, max(before.values()) - min(before.values())
        )
        assert not {f"node-{at}" for at in destinations} & set(getattr(fix.effect.done_when, "nodes", ()))
        assert not [code for code in codes(report) if code.startswith("pods.")]
