"""Digests, watches and samples, by real bot processes whose clock the test sets."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER, Bot
from tests.lab.incidents import reasons, settle, stage, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.lab.slack import CHANNEL


@pytest.fixture
def start_bot(tmp_path, slack, redis_server, bot_kubeconfig, clock):
    return lambda kubeconfig=bot_kubeconfig, **options: Bot(
        tmp_path, slack, kubeconfig, redis_server.url, clock=clock, **options
    )


def test_two_replicas_post_each_digest_once(plane, namespace, slack, redis_server, start_bot, clock, say, press):
    checkout, hpa = three_replicas_for_days(plane, namespace)
    digests = [{"channel": CHANNEL, "cron": "30 2 * * *", "timezone": "Europe/Berlin", "namespace": namespace}]

    def through():
        runs = [redis_server.client.get(key) for key in redis_server.client.keys("*:digest:*")]
        return datetime.fromisoformat(json.loads(runs[0])["through"]) if runs else datetime.min.replace(tzinfo=UTC)

    def posted_at(*time, expected=1):
        """In UTC. Berlin's clocks go back at 01:00 on 2030-10-27, so 02:30 comes twice."""
        seen, now = len(slack.messages), datetime(2030, 10, *time, tzinfo=UTC)
        clock.set(now)
        wait_for(lambda: through() >= now - timedelta(seconds=1) and len(slack.messages) >= seen + expected)
        return slack.messages[seen:]

    clock.set(datetime(2030, 10, 25, 12, tzinfo=UTC))
    with start_bot(digests=digests) as one, start_bot(digests=digests) as other:
        wait_for(lambda: through().year == 2030)
        (first,) = posted_at(26, 0, 30, 5)
        assert (
            first.text
            == f"1 thing is held in namespace {namespace} of cluster lab: 1 surplus replica (0.1 cpu, 0.25 GiB)."
        )
        assert (":new:" in first.content, "first seen now" in first.content) == (True, True)
        assert press(first, "Explain").thread_ts == first.ts

        (second,) = posted_at(27, 0, 30, 5)
        assert (":new:" in second.content, "held for 24 hours" in second.content) == (False, True)
        clock.set(datetime(2030, 10, 27, 1, 30, 5, tzinfo=UTC))
        assert "Held at every look since" in say(f"checkout -n {namespace}").content
        one.crash()
        clock.advance(hours=-3)  # and a clock that is put back
        one.start()

        one.crash()
        other.crash()
        clock.set(datetime(2030, 10, 30, 12, tzinfo=UTC))
        other.start()
        assert "held for 4 days" in wait_for(lambda: [e for e in slack.messages if "Late:" in e.content])[0].content
        one.start()

        muted = say(f"mute deploy/checkout -n {namespace} hpa.memory-floor 36h", APPROVER)
        assert f"<@{APPROVER}> muted hpa.memory-floor" in muted.content
        assert posted_at(31, 1, 30, 5, expected=0) == []
        assert f"<@{APPROVER}> muted" in say("digest now").content

        plane.patch(hpa, {"spec": {"metrics": [m.resource("cpu", 80)]}})
        wait_for(lambda: plane.replicas(checkout) == 2)
        settle(plane, checkout)
        slack.failing["chat.postMessage"] = "service_unavailable"
        clock.advance(days=1)
        wait_for(lambda: "wasn't posted" in one.log.read_text())
        slack.failing.clear()
        clock.advance(minutes=6)
        assert f"*No longer held:* {namespace}/checkout" in slack.message_with("Nothing is held").content
    assert len([each for each in slack.messages if "held in namespace" in each.text and not each.only_for]) == 4
    assert "Traceback" not in one.log.read_text()


def test_a_channel_subscribes_and_is_told_what_could_not_be_read(plane, namespace, slack, start_bot, clock, say):
    checkout, _ = three_replicas_for_days(plane, namespace)
    slack.users[ASKER] = {"tz": "Asia/Tokyo"}
    with start_bot():
        assert "/invite" in say("digest subscribe", channel="C0ELSEWHERE").text
        assert "gets no digest" in say("digest list", channel="C0ELSEWHERE").text
        made = say(f"digest subscribe daily 8:15 -n {namespace} -l team=shop")
        assert ("at 08:15 every day (Asia/Tokyo)" in made.text, made.only_for) == (True, None)
        assert "Nothing there matches" in made.content
        assert "Nothing was stopped" in say("digest stop -n other").text
        assert "already gets" in say(f"digest subscribe daily 8:15 -n {namespace} -l team=shop").text
        assert "labelled team=shop" in say("digest list").content
        assert "nothing to check" in say("digest now").text
        plane.patch(checkout, {"metadata": {"labels": {"team": "shop"}}})
        assert slack.next_message(lambda: clock.advance(days=1)).text.startswith("1 thing is held")

        plane.patch(checkout, {"metadata": {"annotations": {"scalewhy/intended": "warm for the sale"}}})
        assert "1 marked as intended" in say("digest now").content
        assert "warm for the sale" in say(f"checkout -n {namespace}").content
        assert "Stopped the digest" in say("digest stop").text
        assert "gets no digest" in say("digest").text

        say("digest subscribe hourly")
    with start_bot(plane.kubeconfig_allowing([])):
        denied = slack.next_message(lambda: clock.advance(hours=1))
        assert (denied.text, "needs the permission" in denied.content) == (
            "Not all of cluster lab could be checked.",
            True,
        )


def test_a_watch_keeps_one_message_and_survives_a_restart(plane, namespace, slack, start_bot, clock, say):
    checkout, hpa = three_replicas_for_days(plane, namespace)
    with start_bot() as bot:
        watch = say(f"watch checkout -n {namespace} 2h")
        assert ("held at 3" in watch.text, watch.labels[-1]) == (True, "Stop")
        plane.metrics.usage[namespace] = lambda *_: {"cpu": "14m", "memory": "170Mi"}
        clock.advance(seconds=31)
        wait_for(lambda: "66%" in watch.content)
        assert slack.messages == [watch]

        bot.crash()
        plane.patch(hpa, {"spec": {"metrics": [m.resource("cpu", 80)]}})
        wait_for(lambda: plane.replicas(checkout) == 2)
        settle(plane, checkout)
        bot.start()
        news = slack.next_message(lambda: clock.advance(minutes=3))
        assert (news.thread_ts, f"<@{ASKER}>" in news.text, "was held, and is now fine" in news.content) == (
            watch.ts,
            True,
            True,
        )
        assert "minimum of 2" in watch.text

        clock.advance(hours=2)
        wait_for(lambda: "This watch has ended" in watch.content)
        again = slack.next_message(lambda: slack.click(watch, "Watch again", ASKER))
        slack.click(again, "Stop", APPROVER)
        wait_for(lambda: f"Stopped by <@{APPROVER}>" in again.content)
        say(f"watch hpa/{namespace}/checkout")
        plane.call("DELETE", plane.path(hpa))
        assert "no longer exists" in slack.next_message(lambda: clock.advance(minutes=1)).text
    assert len(slack.messages) == 5


def test_samples_narrow_when_a_window_ends(plane, namespace, redis_server, start_bot, clock, say):
    web = m.workload("web", namespace, 4)
    hpa = m.hpa(web, m.resource("cpu", 80), down={"stabilizationWindowSeconds": 900})
    stage(plane, web, hpa, {"cpu": "5m", "memory": "10Mi"})
    wait_for(lambda: "ScaleDownStabilized" in reasons(plane, hpa))
    with start_bot():
        assert "(in 15 minutes)" in say(f"web -n {namespace}").text
        for count in (2, 3):
            clock.advance(minutes=2)
            wait_for(lambda count=count: redis_server.client.llen(f"scalewhy:lab:history:hpa/{namespace}/web") == count)
        answer = say(f"details web -n {namespace}")
        assert ("(in 11 minutes)" in answer.text, "going by samples" in answer.content) == (True, True)


def test_the_bot_records_by_itself_and_tells_the_past_with_its_own_fix(
    plane, namespace, slack, redis_server, start_bot, clock, say, press
):
    three_replicas_for_days(plane, namespace)
    slack.users[ASKER] = {"tz": "Asia/Tokyo"}

    def recorded():
        return redis_server.client.hget(f"scalewhy:lab:record:HorizontalPodAutoscaler/{namespace}/checkout", "latest")

    with start_bot(clusters=[LAB_CLUSTER | {"record": True}]):
        for _ in range(3):
            before = wait_for(recorded)
            clock.advance(minutes=1)
            wait_for(lambda before=before: recorded() != before)
        press(press(say(f"checkout -n {namespace}"), "fix:hpa.set-target"), "approve", APPROVER)
        slack.message_with("Done, and verified")
        told = say(f"why didn't checkout shrink in the last hour? -n {namespace}")
        assert all(each in told.content for each in ("3 replicas where 2", "Asia/Tokyo", "averageUtilization"))
        assert wait_for(lambda: slack.files)[0]["data"].startswith(b"\x89PNG")
