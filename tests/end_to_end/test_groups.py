"""The group incidents, from slash command to result, through real boto3, Redis and the bot's own process."""

from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.incidents import gpu_node_comes_too_late, health_check_kills_slow_boots, hook_holds_scale_in, slow_boot

NO_CLUSTER = "/nonexistent/kubeconfig"


def test_stuck_instances_go_with_no_replacement(aws, slack, redis_server, tmp_path):
    group, stuck = hook_holds_scale_in(aws)
    group.console = slow_boot
    with Bot(tmp_path, slack, NO_CLUSTER, redis_server.url, aws=aws) as bot:
        answer = slack.next_message(lambda: slack.slash("orders-worker", ASKER))
        assert answer.text.startswith(
            "orders-worker keeps 2 instances in Pending:Wait on launch hook await-config, until"
        )
        assert all(words in answer.content for words in (*stuck, "24 minutes", "SNS topic orders-lifecycle", "ABANDON"))
        assert [button["action_id"] for button in answer.fix_buttons] == ["fix:asg.abandon:0"]

        card = slack.next_message(lambda: slack.click(answer, "fix:asg.abandon", APPROVER))
        assert all(words in card.content for words in (*stuck, "no replacement launches", "can't be undone"))
        assert "second person" in slack.next_message(lambda: slack.click(card, "approve", APPROVER)).text
        assert aws.writes == []

        card = slack.next_message(lambda: slack.click(answer, "fix:asg.abandon", ASKER))
        slack.next_message(lambda: slack.click(card, "approve", APPROVER))
        aws.advance(60)
        assert "are gone, with no replacement" in slack.message_with("verified").text
        assert [(name, sent["InstanceId"]) for name, sent in aws.writes] == [
            ("CompleteLifecycleAction", instance) for instance in sorted(stuck)
        ]
        aws.advance(7200)
        assert (list(group.states().values()), len(group.launched)) == (["InService"] * 2, 4)

        console = slack.next_message(lambda: slack.slash(f"console {stuck[0]}", ASKER))
        assert (console.only_for, "Building kernel modules" in console.content) == (ASKER, True)
        stored = b"".join(redis_server.client.get(key) for key in redis_server.client.keys("*:console:*")).decode()
        assert "s3cr3t" not in stored + console.content + bot.log.read_text()


def test_a_raised_grace_period_lets_the_slow_boot_finish(aws, slack, redis_server, tmp_path):
    group = health_check_kills_slow_boots(aws)
    with Bot(tmp_path, slack, NO_CLUSTER, redis_server.url, "http", aws=aws):
        answer = slack.next_message(lambda: slack.slash("asg/render-gpu", ASKER))
        assert "its grace period of 5 minutes" in answer.text
        details = slack.next_message(lambda: slack.click(answer, "Details", ASKER))
        assert "health-check grace ends (5 minutes): FIRED" in details.content
        card = slack.next_message(lambda: slack.click(answer, "fix:asg.set-grace-period", ASKER))
        assert all(words in card.content for words in ("300 → 720", "is a guess", "health_check_grace_period = 720"))
        assert "not yet exercised" in slack.next_message(lambda: slack.click(card, "approve", APPROVER)).text
    assert aws.writes == [
        ("UpdateAutoScalingGroup", {"AutoScalingGroupName": "render-gpu", "HealthCheckGracePeriod": 720})
    ]
    aws.advance(1200)
    survivor = group.states()
    aws.advance(7200)
    assert list(survivor.values()) == ["InService"]
    assert group.states() == survivor


def test_the_autoscalers_timer_is_raised_from_the_measured_boot(
    plane, aws, slack, redis_server, bot_kubeconfig, tmp_path
):
    with (
        gpu_node_comes_too_late(plane, aws) as (_, autoscaler),
        Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, aws=aws),
    ):
        answer = slack.next_message(lambda: slack.slash("asg/ci-gpu", ASKER))
        assert (
            answer.text == "Cluster Autoscaler gives up on ci-gpu's new nodes after 5 minutes, and they need 8 minutes."
        )
        details = slack.next_message(lambda: slack.click(answer, "Details", ASKER))
        assert all(words in details.content for words in ("left behind", "out of scale-ups until", "readiness probes"))
        assert "Couldn't read" not in answer.content
        card = slack.next_message(lambda: slack.click(answer, "fix:autoscaler.set-flag", ASKER))
        slack.click(card, "approve", APPROVER)
        flag = slack.message_with("verified").text.rpartition(" ")[2].removesuffix(".")
        assert flag in ("--max-node-provision-time=12m", "--max-node-provision-time=13m")
        assert plane.get(autoscaler)["spec"]["template"]["spec"]["containers"][0]["command"][-1] == flag
        assert aws.writes == []
