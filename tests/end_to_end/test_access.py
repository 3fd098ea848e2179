"""Who may decide and who may read, as the real bot process tells it from Slack."""

import json
import subprocess

import pytest

from tests.lab.bot_process import APPROVER, ASKER, SCALEWHY, Bot
from tests.lab.incidents import health_check_kills_slow_boots, hook_holds_scale_in, three_replicas_for_days
from tests.lab.processes import sealed_environment, wait_for
from tests.lab.slack import CHANNEL


@pytest.fixture
def start_bot(tmp_path, slack, redis_server, aws):
    return lambda kubeconfig="/nonexistent", **given: Bot(
        tmp_path, slack, kubeconfig, redis_server.url, aws=aws, **given
    )


def test_only_a_confirmed_full_member_decides_and_undo_follows_the_same_rules(aws, slack, start_bot, say, press):
    group = health_check_kills_slow_boots(aws)
    with start_bot():
        card = say("grace asg/render-gpu 900")
        assert "can be undone by button" in card.content
        for standing, words in (
            ({"is_restricted": True}, "a guest"),
            ({"is_ultra_restricted": True}, "a guest"),
            ({"deleted": True}, "deactivated"),
            ({"is_bot": True}, "a bot"),
            ({"team_id": "T0OTHER", "is_stranger": False}, "another organization"),
            ({"team_id": "T0OTHER", "enterprise_user": {"enterprise_id": "E0OTHER"}}, "another organization"),
            ("missing_scope", "users:read"),
            ("user_not_found", "couldn't confirm"),
        ):
            slack.users[APPROVER] = standing
            refusal = press(card, "approve", APPROVER)
            assert (words in refusal.text, refusal.only_for, len(card.buttons), aws.writes) == (True, APPROVER, 2, [])
        del slack.users[APPROVER]
        undoing = press(press(card, "approve", APPROVER), "undo")
        assert ("900 → 300" in undoing.content, "not an approver" in press(undoing, "approve").text) == (True, True)
        slack.click(undoing, "approve", APPROVER)
        slack.message_with("verified")
        assert group.fields["HealthCheckGracePeriod"] == 300


def test_break_glass_needs_a_reason_and_shows_in_the_audit(aws, slack, redis_server, start_bot, say, press):
    _, stuck = hook_holds_scale_in(aws)
    with start_bot(approvals={"approvers": [APPROVER], "break_glass": True}):
        card = say("abandon orders-worker", APPROVER)
        command = press(card, "approve", APPROVER).text.partition("/scalewhy ")[2]
        assert "Give a reason" in say(command, APPROVER).text
        command = command.replace("YOUR REASON", "it's 3 a.m. and <!channel> sleeps")
        assert ("not an approver" in say(command).text, aws.writes) == (True, [])
        slack.slash(command, APPROVER)
        slack.message_with("Approved by break-glass")
        assert "Break-glass, without a second person: it's 3 a.m." in slack.message_with("watching").content
        assert f"asg.abandon asg/orders-worker by {APPROVER}: it's 3 a.m." in say("audit").content

    environment = sealed_environment(SCALEWHY_REDIS_URL=redis_server.url)
    printed = subprocess.run([SCALEWHY, "audit", "--json"], env=environment, capture_output=True, check=True).stdout
    entries = json.loads(printed)["entries"]
    writes = ["write", "write-result"] * 2
    assert [each["event"] for each in entries] == ["proposed", "refused", "refused", "break-glass", *writes, "outcome"]
    assert [each["subject"]["name"] for each in entries if each["event"] == "write"] == sorted(stuck)


def test_an_expired_card_offers_to_propose_again(aws, start_bot, say, press):
    health_check_kills_slow_boots(aws)
    with start_bot(approvals={"approvers": [APPROVER], "expire_after": "1s"}):
        card = say("grace asg/render-gpu 900")
        wait_for(lambda: [button["action_id"] for button in card.buttons] == ["again"])
        assert (press(card, "again").thread_ts, aws.writes) == (card.ts, [])


def test_each_channel_reads_only_what_it_may(plane, namespace, bot_kubeconfig, aws, slack, start_bot, say, press):
    three_replicas_for_days(plane, namespace)
    health_check_kills_slow_boots(aws)
    channels = {CHANNEL: [], "C0TEAM": [namespace], "C0LOGS": None, "C0PARTNER": [], "C0VENDOR": [], "C0UNSURE": []}
    slack.joined |= channels.keys()
    slack.channels = {name: {"is_ext_shared": True} for name in ("C0PARTNER", "C0VENDOR")} | {
        "C0UNSURE": "missing_scope"
    }
    with start_bot(
        bot_kubeconfig, reading={"channels": channels, "shared_channels": ["C0VENDOR"], "boot_logs": ["C0LOGS"]}
    ):
        question = f"checkout -n {namespace}"
        assert "reading.channels" in say(question, channel="C0RANDOM").text
        assert "another organization" in say(question, channel="C0PARTNER").text
        assert say(question, channel="C0VENDOR").only_for is None
        unsure = say(question, channel="C0UNSURE")
        assert (unsure.only_for, unsure.fix_buttons, "missing_scope" in unsure.content) == (ASKER, [], True)

        own = say("checkout", channel="C0TEAM")
        assert ("held at 3" in own.text, say("scan", channel="C0TEAM").text) == (True, "1 autoscaler: 1 held.")
        for words in ("coredns -n kube-system", "scan -n default", "asg/render-gpu", "node/a", "label node/a b=c"):
            assert "This channel may ask only" in say(words, channel="C0TEAM").text
        assert "Approval needed" in press(own, "fix:").text
        say("grace asg/render-gpu 900")
        assert [words in say("audit", channel="C0TEAM").content for words in ("checkout", "render-gpu")] == [
            True,
            False,
        ]

        withheld = "boot logs aren't shown in this channel"
        assert [withheld in say("details asg/render-gpu", channel=each).content for each in (CHANNEL, "C0LOGS")] == [
            True,
            False,
        ]
        assert "reading.boot_logs" in say("console i-0123456789abcdef0").text
        slack.channels["C0TEAM"] = {"is_ext_shared": True}
        assert "another organization" in press(own, "fix:").text
