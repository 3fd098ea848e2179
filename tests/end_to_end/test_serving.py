"""The real bot process through restarts, outages and wrong requests."""

import socket
from urllib.parse import urlencode

import pytest

from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.incidents import three_replicas_for_days
from tests.lab.processes import wait_for
from tests.lab.slack import CHANNEL


@pytest.fixture
def start_bot(tmp_path, slack, redis_server, bot_kubeconfig):
    return lambda kubeconfig=bot_kubeconfig, **options: Bot(tmp_path, slack, kubeconfig, redis_server.url, **options)


def test_answers_cards_and_verification_survive_crashes_of_the_bot_and_of_redis(
    plane, namespace, slack, redis_server, start_bot, say
):
    deployment, _ = three_replicas_for_days(plane, namespace)
    slack.groups["S0ONCALL"] = [APPROVER]

    def crash_everything():
        bot.crash()
        redis_server.crash()
        redis_server.start()
        bot.start()

    with start_bot(approvals={"approvers": ["S0ONCALL"]}) as bot:
        answer = say(f"checkout -n {namespace}")
        crash_everything()
        card = slack.next_message(lambda: slack.click(answer, "fix:", ASKER))
        crash_everything()
        with plane.controllers_paused():
            slack.click(card, "approve", APPROVER)
            slack.message_with("watching")
            crash_everything()
        assert slack.message_with("verified").thread_ts == answer.ts
    assert plane.replicas(deployment) == 2
    assert plane.writes_by_scalewhy(namespace) == [("patch", "horizontalpodautoscalers", 200)]


def test_everyday_requests_each_get_their_reply(plane, namespace, slack, redis_server, start_bot, say):
    three_replicas_for_days(plane, namespace)
    with start_bot(transport="http") as bot:
        assert "/scalewhy scan" in say("help").content
        assert say(f"scan -n {namespace}").text == "1 autoscaler: 1 held."
        typo = say(f"chekout -n {namespace}")
        assert (typo.only_for, f"Did you mean hpa/checkout -n {namespace}?" in typo.text) == (ASKER, True)
        assert say("<!channel> hi").only_for == ASKER
        assert "Configured: lab" in say("checkout --cluster prod").text

        uninvited = say(f"checkout -n {namespace}", channel="C0ELSEWHERE")
        assert (uninvited.only_for, uninvited.fix_buttons, "/invite" in uninvited.content) == (ASKER, [], True)

        answer = say(f"why “deploy/checkout” —namespace={namespace}")
        assert "no longer stored" in slack.next_message(lambda: slack.click(answer, "fix:", ASKER, "lab:0/0")).text
        card = slack.next_message(lambda: slack.click(answer, "fix:", ASKER))
        assert "not an approver" in slack.next_message(lambda: slack.click(card, "reject", ASKER)).text
        slack.click(card, "reject", APPROVER)
        assert slack.message_with("Rejected").thread_ts == answer.ts

        form = urlencode({"command": "/scalewhy", "text": "help", "user_id": ASKER, "channel_id": CHANNEL})
        assert [slack.post_signed(form, secret="wrong").status_code, slack.post_signed(form, age=600).status_code] == [
            401,
            401,
        ]
        assert (bot.status_of("/healthz"), bot.status_of("/other")) == (200, 404)

        card = slack.next_message(lambda: slack.click(answer, "fix:", ASKER))
        redis_server.crash()
        without_redis = say(f"checkout -n {namespace}")
        assert ("held at 3" in without_redis.text, without_redis.fix_buttons) == (True, [])
        assert "Redis at 127.0.0.1" in slack.next_message(lambda: slack.click(card, "approve", APPROVER)).text
    assert plane.writes_by_scalewhy(namespace) == []
    assert "xoxb-" not in bot.log.read_text()


def test_without_approvers_there_are_no_buttons(plane, namespace, start_bot, say):
    three_replicas_for_days(plane, namespace)
    with start_bot(approvals={}) as bot:
        answer = say(f"checkout -n {namespace}")
        assert (answer.fix_buttons, "No approvers are configured" in answer.content) == ([], True)
        assert bot.status_of("/slack/events") == 404  # under Socket Mode nothing checks signatures


@pytest.mark.parametrize("transport", ["socket", "http"])
def test_commands_are_acknowledged_while_the_cluster_hangs(plane, slack, start_bot, tmp_path, transport):
    silent = socket.create_server(("127.0.0.1", 0))
    address = f"https://127.0.0.1:{silent.getsockname()[1]}"
    (tmp_path / "kubeconfig").write_text(plane.kubeconfig.read_text().replace(plane.url, address))
    with silent, start_bot(tmp_path / "kubeconfig", transport=transport):
        for _ in range(30):
            slack.slash("checkout", ASKER)  # raises unless acknowledged
        assert len(slack.messages) < 30
        silent.close()
        wait_for(lambda: len(slack.messages) == 30)
    assert all(address in message.text for message in slack.messages)
