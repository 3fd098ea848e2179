"""A savings plan, carried out on the real controllers and scheduler."""

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT
from tests.lab.bot_process import APPROVER, Bot
from tests.lab.estate import NODES, two_nodes_held
from tests.lab.incidents import running_autoscaler, settle
from tests.lab.processes import wait_for


def test_a_plans_fixes_let_its_nodes_be_drained_and_the_thread_hears_how_many_went(
    plane, aws, namespace, slack, redis_server, bot_kubeconfig, tmp_path, clock, say, press
):
    with (
        running_autoscaler(plane),
        two_nodes_held(plane, aws, namespace) as (nodes, workloads),
        Bot(
            tmp_path,
            slack,
            bot_kubeconfig,
            redis_server.url,
            aws=aws,
            clock=clock,
            approvals={"approvers": [APPROVER], "second_person": "never"},
        ) as bot,
    ):
        plan = say(f"savings -n {namespace} --cluster all")
        assert ("free 2 of" in plan.text, "$280 a month" in plan.text) == (True, True)
        for kind, node in (("pdb.set-budget", NODES[2]), ("workload.allow-eviction", NODES[1])):
            card = press(plan, f"fix:{kind}")
            assert node in card.content
            press(card, "approve", APPROVER)
        wait_for(
            lambda: (
                {each["metadata"]["annotations"][SAFE_TO_EVICT] for each in plane.pods(namespace, "app=cache")}
                == {"true"}
            )
        )
        for node in nodes[1:]:
            plane.patch(node, {"spec": {"unschedulable": True}})
        for name in NODES[1:]:
            for workload in workloads:
                settle(plane, workload)
            if any(each["spec"]["nodeName"] == name for each in plane.pods(namespace)):
                press(say(f"drain node/{name}"), "approve", APPROVER)
                slack.message_with(f"{name} is empty")
        assert {each["spec"]["nodeName"] for each in plane.pods(namespace)} == {NODES[0]}

        plane.call("DELETE", plane.path(nodes[2]))
        clock.advance(minutes=1)
        assert slack.message_with("1 node went").thread_ts
        clock.advance(hours=1)
        assert NODES[1] in slack.message_with("0 nodes went").content
    assert "Traceback" not in bot.log.read_text()
