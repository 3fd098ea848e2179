"""Threads, pickers, alerts and charts, on the real controller and real Redis."""

import pytest

from tests import manifests as m
from tests.lab.bot_process import ASKER, LAB_CLUSTER, Bot
from tests.lab.incidents import health_check_kills_slow_boots, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.lab.slack import CHANNEL

PNG = b"\x89PNG"


@pytest.fixture
def start_bot(tmp_path, slack, redis_server, bot_kubeconfig):
    return lambda **options: Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, **options)


@pytest.mark.parametrize("transport", ["socket", "http"])
def test_a_thread_needs_no_names(plane, namespace, slack, redis_server, start_bot, say, press, mention, transport):
    three_replicas_for_days(plane, namespace)
    with start_bot(transport=transport) as bot:
        answer = say(f"{namespace}/checkout")
        assert answer.labels[-2:] == ["Re-check", "Details"]
        for again in (mention("@scalewhy again", answer), press(answer, "Re-check")):
            assert (again.text, again.thread_ts, again.only_for) == (answer.text, answer.ts, None)
        assert mention("@scalewhy show me the pods", answer).text.startswith(f"{namespace}/checkout has 3 pods on")
        supposed = mention("<@U0OTHER> look: @scalewhy what if memory=95?", answer)
        assert ("2 replicas" in supposed.text, "80% → 95%" in supposed.content) == (True, True)
        wrong = mention("@scalewhy what if memroy=95", answer)
        assert ("memory" in wrong.text, wrong.only_for, wrong.thread_ts) == (True, ASKER, answer.ts)

        details = press(answer, "Details")
        assert all(words in details.content for words in ("hpa.memory-floor", "kubectl -n", "Scale-in takes"))
        chart = wait_for(lambda: slack.files)[0]
        assert (chart["data"][:4], chart["thread_ts"], "shrink threshold" in chart["title"]) == (PNG, answer.ts, True)
        slack.scopes.remove("files:write")
        assert press(answer, "Details").text.startswith("Details.")
        assert "files:write" in slack.message_with("No chart").text

        seen = len(slack.messages)
        ts = slack.mention("@scalewhy pods", ASKER, answer)
        for repeat in ({}, {"edited": {"user": ASKER, "ts": ts}}):
            slack.mention("@scalewhy pods", ASKER, answer, ts=ts, **repeat)
        slack.mention("@scalewhy pods", ASKER, answer, ts="1700000000.000001", edited={"user": ASKER, "ts": ts})
        bot.process.terminate()
        assert bot.process.wait(30) == 0
        assert len(slack.messages) == seen + 1
    lasting = [key for key in redis_server.client.keys("*") if redis_server.client.ttl(key) < 0]
    assert [key for key in lasting if "queue" not in str(key)] == []
    assert (plane.writes_by_scalewhy(namespace), "Traceback" in bot.log.read_text()) == ([], False)


def test_pickers_alerts_and_what_a_channel_remembers(plane, namespace, slack, start_bot, say, press, mention):
    three_replicas_for_days(plane, namespace)
    slack.joined.add("C0TEAM")
    clusters = [LAB_CLUSTER | {"context": "lab"}, LAB_CLUSTER | {"name": "twin", "context": "lab"}]
    with (
        plane.namespace() as other,
        start_bot(clusters=clusters, reading={"channels": {CHANNEL: [], "C0TEAM": [other]}}),
    ):
        plane.apply(m.workload("checkout", other, 0))
        picker = say("checkout")
        assert (picker.only_for, f"{other}/checkout (deploy)" in picker.labels) == (ASKER, True)
        picked = press(picker, f"{namespace}/checkout (hpa)")
        assert ("held at 3" in picked.text, picked.only_for, picked.thread_ts) == (True, None, None)
        assert "2 replicas" in press(say("what-if checkout memory=95"), f"{namespace}/checkout").text
        assert "held at 3" in press(say(f"chekout -n {namespace}"), f"{namespace}/checkout").text
        assert "Did you mean scan" in say("scna").text

        home = say("")
        held = slack.message_with("held in cluster lab")
        assert (home.only_for, held.only_for, f"{namespace}/checkout is held" in held.content) == (ASKER, ASKER, True)
        calls = len(slack.calls)
        (option,) = slack.type_ahead(home, f"CHECK {namespace}", ASKER)
        assert set(slack.calls[calls:]) <= {"auth.test"}  # a rate limit would hold up the acknowledgement
        assert "held at 3" in slack.next_message(lambda: slack.choose(home, option, ASKER)).text
        confined = say("", channel="C0TEAM")
        slack.message_with("nothing to check")
        assert [each["text"]["text"] for each in slack.type_ahead(confined, "", ASKER)] == [
            f"{other}/checkout (deploy)"
        ]
        assert "may ask only" in slack.next_message(lambda: slack.choose(confined, option, ASKER)).text

        labels = f"• *cluster:* `twin`\n• *namespace:* `{namespace}`\n• *horizontalpodautoscaler:* `checkout`"
        alert = slack.alert(attachments=[{"title": "[FIRING:1] KubeHpaReplicasMismatch", "text": labels}])
        answer = mention("@scalewhy", alert)
        assert ("held at 3" in answer.text, answer.thread_ts) == (True, alert.ts)
        assert ("Cluster twin" in answer.content, "from the message above" in answer.content) == (True, True)
        assert "Cluster twin" in mention("@scalewhy pods", alert).content
        card = mention("@scalewhy grace checkout 900", slack.alert(text=labels))
        assert f"{namespace}/checkout in cluster twin" in card.text
        foreign = slack.alert(text=labels.replace("twin", "prod-eu"))
        for words in ("@scalewhy grace 900", "@scalewhy checkout", "@scalewhy"):
            choice = mention(words, foreign)
            assert ("prod-eu" in choice.text, choice.labels, choice.only_for) == (True, ["lab", "twin"], ASKER)
        chosen = press(choice, "twin")
        assert ("held at 3" in chosen.text, "Cluster twin" in chosen.content, chosen.thread_ts) == (
            True,
            True,
            foreign.ts,
        )
        assert "Did you mean twin" in say("use twni").text
        assert len(mention("@scalewhy why?", slack.alert(text="checkout is slow")).buttons) >= 2
        assert "names nothing" in mention("@scalewhy", slack.alert(text="The disk is full")).text
        slack.scopes.remove("channels:history")
        assert "channels:history" in mention("@scalewhy", slack.alert(text="checkout")).text

        assert say(f"use TWIN -n {namespace}").text == f"This channel now uses cluster twin and namespace {namespace}."
        remembered = say("checkout")
        assert ("held at 3" in remembered.text, "Cluster twin" in remembered.content) == (True, True)
        assert "several namespaces" in say("checkout -A").text
        assert "cluster lab and every namespace" in say("use none").text


def test_a_launch_has_its_timeline_as_a_chart(aws, slack, redis_server, tmp_path, say, press, mention):
    group = health_check_kills_slow_boots(aws)
    with Bot(tmp_path, slack, "/nonexistent", redis_server.url, aws=aws):
        arn = "arn:aws:autoscaling:{}:111122223333:autoScalingGroup:0:autoScalingGroupName/render-gpu"
        assert "That ARN is in eu-west-1" in say(arn.format("eu-west-1")).text
        press(say(arn.format("us-east-1")), "Details")
        chart = wait_for(lambda: slack.files)[0]
        assert (chart["data"][:4], "against its timers" in chart["title"]) == (PNG, True)
        alert = slack.alert(text=f"ALARM: TargetTracking-{group.name}-AlarmLow-5c1e in US East")
        assert "grace period" in mention("@scalewhy", alert).text


def test_every_hint_uses_the_commands_own_name(slack, redis_server, tmp_path, say, mention):
    slack.command = "/why-staging"
    with Bot(tmp_path, slack, "/nonexistent", redis_server.url):
        hints = [say(words).content for words in ("help", "grace x soon", "why -n shop", "wach x", "digest list")]
    with Bot(tmp_path, slack, "/nonexistent", redis_server.url):  # a replica that has seen no typed command
        hints += [mention(f"@scalewhy {words}").content for words in ("help", "console web", "digest list")]
    assert [("/why-staging " in each, "/scalewhy" in each) for each in hints] == [(True, False)] * len(hints)
