"""The founding incident, through each Slack transport, on the real controller and real Redis."""

import pytest

from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.incidents import settle, three_replicas_for_days
from tests.lab.processes import wait_for


@pytest.mark.parametrize(("transport", "fix"), [("socket", "hpa.remove-metric"), ("http", "hpa.set-target")])
def test_an_approved_button_shrinks_the_held_hpa(
    plane, namespace, slack, redis_server, bot_kubeconfig, tmp_path, transport, fix
):
    deployment, _ = three_replicas_for_days(plane, namespace)
    plane.patch(deployment, {"spec": {"replicas": 2}}, "scale")
    wait_for(lambda: plane.replicas(deployment) == 3)  # it bounces straight back
    settle(plane, deployment)

    with Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, transport) as bot:

        def ask():
            return slack.next_message(lambda: slack.slash("checkout", ASKER))

        answer = wait_for(lambda: "3 pods × 61% now" in (reply := ask()).content and reply)
        assert answer.text == f"{namespace}/checkout is held at 3 replicas by memory, and will stay there."
        assert answer.only_for is None
        assert "53%" in answer.content
        assert "by hand won't last" in slack.next_message(lambda: slack.click(answer, "Details", ASKER)).content

        card = slack.next_message(lambda: slack.click(answer, f"fix:{fix}", ASKER))
        assert card.thread_ts == answer.ts
        exact = {"hpa.set-target": "averageUtilization: 80 → 92", "hpa.remove-metric": "→ (removed)"}
        assert exact[fix] in card.content
        assert "2 replicas within" in card.content

        refusal = slack.next_message(lambda: slack.click(card, "approve", ASKER))
        assert (refusal.only_for, "not an approver" in refusal.text) == (ASKER, True)
        assert [button["action_id"] for button in card.buttons] == ["approve", "reject"]
        assert plane.writes_by_scalewhy(namespace) == []

        slack.click(card, "approve", APPROVER)
        result = slack.message_with("verified")
        assert result.thread_ts == answer.ts
        assert f"{namespace}/checkout is at 2 replicas" in result.text
        assert plane.replicas(deployment) == 2
        assert plane.writes_by_scalewhy(namespace) == [("patch", "horizontalpodautoscalers", 200)]
        assert [button["action_id"] for button in card.buttons] == ["undo"]
        assert f"approved by <@{APPROVER}>" in card.content

        settle(plane, deployment)
        assert "rests at its minimum of 2" in ask().text
        bot.process.terminate()
        assert bot.process.wait(30) == 0
        assert "Traceback" not in bot.log.read_text()
