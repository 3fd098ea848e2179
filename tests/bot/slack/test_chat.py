import socket
import threading
from types import SimpleNamespace

import pytest

from bot.errors import ChatDown
from bot.service import health
from bot.slack import progress, rate_limits
from bot.slack.chat import Chat
from bot.slack.messages.blocks import line
from bot.slack.origin import Origin
from tests.lab.bot_process import ASKER
from tests.lab.processes import free_port, wait_for
from tests.lab.slack import BOT_TOKEN, CHANNEL


def failure_of_a_post(port):
    with pytest.raises(ChatDown) as raised:
        Chat(BOT_TOKEN, f"http://127.0.0.1:{port}/api").post(CHANNEL, line("hello"))
    return raised.value


def test_a_post_whose_reply_is_lost_is_in_doubt_and_not_sent_again():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def hang_up():
            with server.accept()[0] as connection, connection.makefile("rb") as request:
                headers = dict(each.lower().partition(b":")[::2] for each in iter(request.readline, b"\r\n"))
                request.read(int(headers[b"content-length"]))

        threading.Thread(target=hang_up, daemon=True).start()
        assert failure_of_a_post(server.getsockname()[1]).may_have_arrived
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_post_that_never_connected_did_not_arrive():
    assert not failure_of_a_post(free_port()).may_have_arrived


@pytest.mark.parametrize("pauses", [(0, 0), (0, 600)])
def test_long_work_tells_only_the_asker_and_only_while_it_lasts(slack, monkeypatch, pauses):
    monkeypatch.setattr(progress, "PAUSES", pauses)
    services = SimpleNamespace(chat=Chat(BOT_TOKEN, slack.api_url))
    with progress.progress(SimpleNamespace(cluster_name="prod", services=services, origin=Origin(ASKER, CHANNEL))):
        wait_for(lambda: len(slack.progress) == pauses.count(0))
    wait_for(lambda: all(thread.name != "progress" for thread in threading.enumerate()))
    told = [(each.only_for, each.text) for each in slack.progress]
    assert told == [(ASKER, "Still working on cluster prod: reading.")] * pauses.count(0)


def test_a_rate_limit_holds_back_every_caller_of_that_method_for_its_retry_after(slack, monkeypatch):
    pauses, chat = [], Chat(BOT_TOKEN, slack.api_url)
    monkeypatch.setattr(rate_limits, "time", SimpleNamespace(monotonic=lambda: 0, sleep=pauses.append))
    slack.rate_limited, slack.limited_methods, slack.retry_after = 1, "conversations.info", 30
    assert [chat.is_shared_outside(channel) for channel in (CHANNEL, "C0OTHER")] == [False, False]
    chat.post(CHANNEL, line("hello"))
    assert (pauses, slack.calls.count("conversations.info")) == ([30, 30], 3)


def test_a_certificate_that_is_not_trusted_is_named(plane):
    with pytest.raises(ChatDown, match=r"TLS failed.*self.signed"):
        Chat(BOT_TOKEN, plane.url).check_token()


def test_a_revoked_bot_token_makes_the_bot_unready_although_its_socket_is_open(slack, monkeypatch):
    monkeypatch.setattr(health, "RETRY_SECONDS", 0.01)
    slack.failing["auth.test"] = "token_revoked"
    probe = health.Health(str, Chat(BOT_TOKEN, slack.api_url).check_token, lambda: True)
    assert wait_for(lambda: not probe.is_ready(), 10)
    probe.is_stopping = True
