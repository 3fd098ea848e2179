import socket
import threading
from types import SimpleNamespace

import pytest

from bot.errors import ChatDown
from bot.slack import progress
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
