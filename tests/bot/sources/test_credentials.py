import json
import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import yaml

import bot
from bot.errors import Unreachable
from bot.settings import ClusterSettings
from bot.sources.aws import eks
from bot.sources.aws.api import AwsError
from bot.sources.cluster import api, credentials
from bot.sources.cluster.api import ApiError
from bot.sources.connection import Cluster
from playbooks.model.aws.groups import Group
from playbooks.model.lazy import cached_property
from playbooks.model.unread import Gap
from tests.lab.certificate import write_certificate, write_chain_without_key_identifiers
from tests.lab.eks import Eks
from tests.lab.programs import image_python, program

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


@pytest.mark.parametrize("beside", [{}, {"token": ""}, {"token": "another"}])
def test_a_token_file_outranks_a_token_and_is_read_again(kubeconfig, tmp_path, beside):
    (tmp_path / "token").write_text("stale")
    kubeconfig(tokenFile="token", **beside)
    with (tmp_path / "kubeconfig").open("a") as file:
        file.write("---\n")
    opened = Cluster(ClusterSettings()).api
    (tmp_path / "token").write_text(f"{kubeconfig.token}\n")
    assert b"SelfSubjectReview" in opened.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})


def test_a_plugin_is_run_again_only_when_its_token_is_about_to_expire(kubeconfig, tmp_path, monkeypatch):
    script = f"""import datetime, json
open({str(tmp_path / "runs")!r}, "a").write("x")
soon = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=4)).isoformat()
status = {{"token": {kubeconfig.token!r}, "expirationTimestamp": soon}}
print(json.dumps({{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}}))"""
    kubeconfig(
        exec={"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    )
    opened = Cluster(ClusterSettings()).api
    assert all(b"NodeList" in opened.call("GET", NODES) for _ in range(3))
    assert (tmp_path / "runs").read_text() == "x"
    later = datetime.now(UTC) + timedelta(minutes=3, seconds=30)
    monkeypatch.setattr(credentials, "datetime", SimpleNamespace(now=lambda _: later))
    assert b"NodeList" in opened.call("GET", NODES)
    assert (tmp_path / "runs").read_text() == "xx"


@pytest.mark.parametrize("order", ["staging prod", "prod staging", "empty unset missing prod staging", "unset staging"])
def test_several_kubeconfigs_give_the_context_and_server_that_kubectl_takes(lab_programs, tmp_path, monkeypatch, order):
    (tmp_path / "empty").touch()
    for port, name in enumerate(["staging", "prod", "unset"], 1):
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "" if name == "unset" else name,
            "clusters": [{"name": "shared", "cluster": {"server": f"https://127.0.0.1:{port}"}}],
            "contexts": [{"name": name, "context": {"cluster": "shared"}}],
        }
        (tmp_path / name).write_text(yaml.safe_dump(document))
    monkeypatch.setenv("KUBECONFIG", ":".join(str(tmp_path / name) for name in order.split()))
    view = json.loads(subprocess.check_output([program("kubectl"), "config", "view", "--minify", "-o", "json"]))
    opened = Cluster(ClusterSettings()).api
    assert (opened.context, opened.address) == (view["current-context"], view["clusters"][0]["cluster"]["server"])


def test_a_kubeconfigs_impersonation_is_honoured(kubeconfig):
    acting = {"as": "viewer", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.com/why": ["x", "y"]}}
    kubeconfig(token=kubeconfig.token, **acting)
    cluster = Cluster(ClusterSettings())
    review = cluster.api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})
    seen = json.loads(review)["status"]["userInfo"]
    assert (seen["username"], seen["uid"], seen["groups"][:2]) == ("viewer", "7", ["a", "b"])
    assert seen["extra"] == {"acme.com/why": ["x", "y"]}
    assert (cluster.world().nodes().gap, cluster.world().place.acts_as) == (Gap.DENIED, "viewer")


def test_the_images_python_accepts_an_authority_without_key_identifiers(lab_programs, tmp_path):
    write_chain_without_key_identifiers(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    script = """import pathlib, site, sys
site.addsitedir(sys.argv[1])
from bot.sources.cluster import api, credentials
def call(authority):
    access = credentials.of_eks(sys.argv[2], pathlib.Path(authority).read_text(), lambda: "token")
    try:
        api.KubernetesApi(lambda: access).call("GET", "/version")
    except (api.ApiError, api.NoAnswer) as error:
        return type(error).__name__
print(sys.version_info[:2], *map(call, sys.argv[3:]))"""
    write_certificate(tmp_path)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:  # it answers every request with an error
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        packages, url = Path(yaml.__file__).parents[1], f"https://127.0.0.1:{server.server_port}"
        command = [image_python(), "-B", "-c", script, packages, url, tmp_path / "ca.crt", tmp_path / "tls.crt"]
        told = subprocess.check_output(command, cwd=Path(bot.__file__).parents[1], text=True)
        server.shutdown()
    assert told.strip() == "(3, 13) ApiError NoAnswer"


def test_an_eks_token_is_for_the_clusters_region_under_the_legacy_sts_setting(aws, monkeypatch):
    monkeypatch.setenv("AWS_STS_REGIONAL_ENDPOINTS", "legacy")
    monkeypatch.delenv("AWS_ENDPOINT_URL")  # signing makes no call
    url = urlsplit(Cluster(ClusterSettings(region="eu-west-1")).aws.signed_identity_url({}))
    assert (url.hostname, "%2Feu-west-1%2Fsts%2F" in url.query) == ("sts.eu-west-1.amazonaws.com", True)


@pytest.mark.parametrize("fault", ["expired", "no program", "no token file"])
def test_aws_credentials_that_cannot_be_had_are_an_unread_source(aws, tmp_path, monkeypatch, fault):
    if fault == "expired":
        monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
    else:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        role = f"role_arn = arn:aws:iam::111122223333:role/x\nweb_identity_token_file = {tmp_path}/gone"
        setting = f"credential_process = {tmp_path}/gone" if fault == "no program" else role
        (tmp_path / "config").write_text(f"[default]\n{setting}\n")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    unread = Cluster(ClusterSettings()).account().find(Group, ())
    assert (unread.gap, ("expired" if fault == "expired" else "/gone") in unread.reason) == (Gap.UNREACHABLE, True)


@pytest.mark.parametrize(
    ("reason", "named"),
    [
        ("with an explicit deny in a service control policy", "service control policy"),
        ("because no permissions boundary allows the action", "permissions boundary"),
        ("because no identity-based policy allows the action", "scalewhy=writable"),
    ],
)
def test_a_denial_names_what_is_in_the_way(aws, reason, named):
    aws.fail("ResumeProcesses", "AccessDenied", f"User: x is not authorized to perform: y {reason}", status=403)
    with pytest.raises(AwsError) as raised:
        Cluster(ClusterSettings()).aws.call_once("autoscaling", "ResumeProcesses", {"AutoScalingGroupName": "web"})
    assert (named in str(raised.value), "needs" in str(raised.value)) == (True, named == "scalewhy=writable")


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
