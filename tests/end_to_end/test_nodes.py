"""Scale-in that leaves the new nodes occupied, on the real controllers and scheduler."""

import pytest

from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.burst import Burst
from tests.lab.incidents import running_autoscaler


@pytest.fixture
def burst(plane, aws, namespace, slack, redis_server, bot_kubeconfig, tmp_path):
    with (
        running_autoscaler(plane),
        Burst(plane, aws, namespace) as staged,
        Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, aws=aws) as bot,
    ):
        yield staged
        assert "Traceback" not in bot.log.read_text()


def ask(slack, words):
    return slack.next_message(lambda: slack.slash(words, ASKER))


def approve(slack, card):
    return slack.next_message(lambda: slack.click(card, "approve", APPROVER))


def test_deletion_costs_make_each_scale_in_empty_the_new_nodes(burst, slack, plane, namespace):
    for _ in range(2):
        burst.come_and_go()
        answer = ask(slack, f"storefront -n {namespace}")
        assert answer.text.endswith(
            "from 8 to 4 replicas, but takes the wrong pods: 2 nodes that could empty will stay."
        )
        card = slack.next_message(lambda answer=answer: slack.click(answer, "fix:pod.set-deletion-cost", ASKER))
        assert all(words in card.content for words in (*burst.new_nodes, "today's pods only", "lasting remedy"))
        approve(slack, card)
        burst.end_the_window()
        assert burst.occupied() == []
        slack.message_with(f"{burst.new_nodes[1]} are empty")
    assert plane.writes_by_scalewhy(namespace) == [("patch", "pods", 200)] * 4


def test_without_them_the_new_nodes_stay_until_a_drain_empties_them(burst, slack, plane, namespace):
    for _ in range(2):
        burst.come_and_go()
        burst.end_the_window()
        assert burst.occupied() == burst.new_nodes
        answer = ask(slack, f"storefront -n {namespace}")
        assert answer.text.endswith("is already down to 4 replicas, but 2 nodes stay: each keeps one of its pods.")
        details = ask(slack, f"details storefront -n {namespace}")
        assert all(
            words in details.content for words in ("left occupied   ← holds", "workers is at 6 with a minimum of 4")
        )
        assert "fix:node.drain:0" in [each["action_id"] for each in ask(slack, burst.new_nodes[0]).buttons]
        approve(slack, slack.next_message(lambda answer=answer: slack.click(answer, "fix:node.drain", ASKER)))
        slack.message_with(f"{burst.new_nodes[1]} are empty")
        assert (burst.occupied(), sum(map(len, burst.placement().values()))) == ([], 4)
    assert plane.writes_by_scalewhy(namespace) == [("create", "pods", 201)] * 4


def test_changes_that_people_ask_for_directly_get_the_same_card(burst, slack, plane, aws):
    card = ask(slack, "label node/original-0 tier=baseline")
    assert all(words in card.content for words in ('metadata.labels.tier: (not set) → "baseline"', "won't have it"))
    assert approve(slack, card).thread_ts == card.ts
    assert plane.call("GET", "/api/v1/nodes/original-0")["metadata"]["labels"]["tier"] == "baseline"

    assert "storefront-" in ask(slack, f"label node/{min(burst.placement())} pool=batch").content
    assert "wouldn't join" in ask(slack, "label node/original-0 node-role.kubernetes.io/worker=true").text
    assert "Restarts every pod" in ask(slack, f"grace storefront 15m -n {burst.namespace}").content
    assert "no hook to abandon" in ask(slack, "abandon workers").text

    card = ask(slack, "grace asg/workers 900")
    assert "only where the group's own health check" in card.content
    approve(slack, card)
    assert (burst.group.fields["HealthCheckGracePeriod"], len(aws.writes)) == (900, 1)
