"""What a caller learns about a call that was turned away, withheld or never sent."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from kubernetes.client import Configuration

from bot.sources.aws import api as aws_api
from bot.sources.cluster import api
from bot.sources.cluster.credentials import Access
from bot.sources.retry_after import seconds_in

RESIZE = ("autoscaling", "SetDesiredCapacity", {"AutoScalingGroupName": "web", "DesiredCapacity": 1})


@pytest.fixture
def server():
    """Gives its `replies` in turn, each a status and a Retry-After, and then hangs up on every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            web.requests.append(self.command)
            if web.replies:
                status, retry_after = web.replies.pop(0)
                self.send_response(status)
                self.send_header("Retry-After", retry_after)
                self.end_headers()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as web:
        web.replies, web.requests = [], []
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        yield web
        web.shutdown()


def cluster_at(port, authorization=lambda: ""):
    return api.KubernetesApi(lambda: Access(Configuration(host=f"http://127.0.0.1:{port}"), authorization))


def too_late():
    raise ValueError("too late")


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None), ("-1", None), (None, None)]
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert seconds_in(header) == seconds


def test_a_throttled_read_waits_as_asked_within_a_bound_and_a_write_is_not_repeated(server, monkeypatch):
    slept = []
    monkeypatch.setattr(api, "time", type("Time", (), {"sleep": slept.append}))
    server.replies = [(429, "4"), (429, "3600"), (200, ""), (429, "7")]
    cluster_at(server.server_port).call("GET", "/")
    with pytest.raises(api.ApiError) as refusal:
        cluster_at(server.server_port).call("POST", "/")
    assert (slept, refusal.value.retry_after, server.requests.count("POST")) == ([4, api.LONGEST_PAUSE_SECONDS], 7, 1)


def test_only_a_call_that_never_connected_counts_as_not_sent(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        try:
            cluster_at(closed.getsockname()[1]).call("POST", "/")
        except api.NoAnswer as refused:
            was_sent = refused.was_sent
            with pytest.raises(api.NoAnswer) as dropped:  # while the refusal is still being handled
                cluster_at(server.server_port).call("POST", "/")
    assert (was_sent, dropped.value.was_sent) == (False, True)


def test_a_cluster_write_can_be_withheld_after_its_credentials_are_fetched(server):
    fetched = []
    with pytest.raises(ValueError, match="too late"):
        cluster_at(server.server_port, lambda: fetched.append(True)).call("POST", "/", before_send=too_late)
    assert (fetched, server.requests) == ([True], [])


def test_an_aws_write_can_be_withheld_after_its_role_is_assumed(aws):
    aws.allow_only(["*"])
    account = aws_api.AwsApi("eu-west-1", "arn:aws:iam::444455556666:role/scalewhy")
    with pytest.raises(ValueError, match="too late"):
        account.call_once(*RESIZE, before_send=too_late)
    assert [name for name, _ in aws.calls] == ["AssumeRole"]


def test_contention_for_a_group_is_a_call_turned_away(aws):
    aws.allow_only(["*"])
    aws.fail("SetDesiredCapacity", "ResourceContention", "You already have a pending update.", status=500)
    with pytest.raises(aws_api.AwsError) as refusal:
        aws_api.AwsApi("eu-west-1", None).call_once(*RESIZE)
    assert (refusal.value.is_throttled, refusal.value.retry_after) == (True, None)
