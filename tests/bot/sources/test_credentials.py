import sys
import threading

import pytest
import yaml

from bot.errors import Unreachable
from bot.settings import ClusterSettings
from bot.sources.aws import eks
from bot.sources.cluster import api
from bot.sources.cluster.api import ApiError
from bot.sources.connection import Cluster
from playbooks.model.lazy import cached_property
from tests.lab.eks import Eks

NODES = "/api/v1/nodes"


@pytest.fixture
def kubeconfig(plane, tmp_path, monkeypatch):
    """Writes one with this user, and has the lab's own token."""
    document = yaml.safe_load(plane.kubeconfig.read_text())
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))

    def write(server=plane.url, **user):
        document["users"][0]["user"], document["clusters"][0]["cluster"]["server"] = user, server
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(document))

    write.token = document["users"][0]["user"]["token"]
    return write


def test_an_eks_token_is_signed_by_the_role_and_renewed_with_it(plane, aws, monkeypatch):
    aws.allow_only(["eks:DescribeCluster", "sts:AssumeRole"])
    aws.role_seconds = 300  # so near their end that botocore renews the keys at each use
    settings = ClusterSettings(eks="prod", region="eu-west-1", role_arn="arn:aws:iam::444455556666:role/scalewhy")
    with Eks(plane, aws, "prod") as front:
        cluster = Cluster(settings)
        assert cluster.api.call("GET", NODES) and cluster.api.call("GET", NODES)
        monkeypatch.setattr(eks, "TOKEN_SECONDS", 0)
        assert b"NodeList" in cluster.api.call("GET", NODES)
        first, same, renewed = front.keys
        assert (first[:4], first == same, first == renewed) == ("ASIA", True, False)
        front.name = "another"
        assert "rejects the credentials" in cluster.world().nodes().reason
    assert "No cluster found" in Cluster(ClusterSettings(eks="typo")).world().nodes().reason


def test_a_token_file_is_read_again(kubeconfig, tmp_path):
    (tmp_path / "token").write_text("stale")
    kubeconfig(tokenFile="token")
    opened = Cluster(ClusterSettings()).api
    (tmp_path / "token").write_text(f"{kubeconfig.token}\n")
    assert b"SelfSubjectReview" in opened.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})


def test_a_plugin_is_run_again_before_its_token_expires(kubeconfig, tmp_path):
    script = f"""import datetime, json
open({str(tmp_path / "runs")!r}, "a").write("x")
soon = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=1)).isoformat()
status = {{"token": {kubeconfig.token!r}, "expirationTimestamp": soon}}
print(json.dumps({{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}}))"""
    kubeconfig(
        exec={"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    )
    opened = Cluster(ClusterSettings()).api
    runs = len((tmp_path / "runs").read_text())
    assert b"NodeList" in opened.call("GET", NODES)
    assert len((tmp_path / "runs").read_text()) > runs


def test_a_rotated_kubeconfig_is_followed_but_never_to_another_server(plane, kubeconfig, monkeypatch):
    monkeypatch.setattr(api, "RENEW_SECONDS", 0)
    kubeconfig(token="revoked")
    opened = Cluster(ClusterSettings()).api
    kubeconfig(plane.url.replace("127.0.0.1", "localhost"), token=kubeconfig.token)
    with pytest.raises(ApiError, match="Unauthorized"):
        opened.call("GET", NODES)
    kubeconfig(token=kubeconfig.token)
    assert b"NodeList" in opened.call("GET", NODES)


def test_in_cluster_never_falls_back_on_the_kubeconfig(kubeconfig):
    kubeconfig(token=kubeconfig.token)
    with pytest.raises(Unreachable, match="isn't a pod"):
        _ = Cluster(ClusterSettings(in_cluster=True)).api


def test_a_read_that_hangs_in_one_object_holds_up_no_other():
    both = threading.Barrier(2, timeout=30)

    class View:
        @cached_property
        def turn(self):
            return both.wait()

    other = View()
    (thread := threading.Thread(target=lambda: other.turn)).start()
    mine = View().turn
    thread.join()
    assert {mine, other.turn} == {0, 1}
