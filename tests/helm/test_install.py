"""A whole release on the real API server. No container runs there, so its programs run here as it configures them."""

import base64
from contextlib import ExitStack

import pytest
import redis
import yaml

from tests import manifests as m
from tests.lab import chart
from tests.lab import slack as stand_in
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER, Bot
from tests.lab.incidents import three_replicas_for_days
from tests.lab.processes import free_port, kill, spawn, wait_for
from tests.lab.programs import program

SETTINGS = {"approvals": {"approvers": [APPROVER]}, "clusters": [LAB_CLUSTER]}
TOKENS = {
    "SLACK_BOT_TOKEN": stand_in.BOT_TOKEN,
    "SLACK_APP_TOKEN": stand_in.APP_TOKEN,
    "SLACK_SIGNING_SECRET": stand_in.SIGNING_SECRET,
}


class Release:
    def __init__(self, plane, namespace):
        self._plane, self.namespace = plane, namespace

    def install(self, **values):
        words = "upgrade", "--install", "scalewhy", chart.CHART, "--namespace", self.namespace
        return chart.helm(*words, values=chart.IMAGE | {"settings": SETTINGS} | values, plane=self._plane)

    def get(self, kind, name, api_version="v1"):
        return self._plane.get({"apiVersion": api_version, "kind": kind, "metadata": m.metadata(name, self.namespace)})

    def pod(self, kind, name):
        return self.get(kind, name, "apps/v1")["spec"]["template"]["spec"]

    def environment(self, pod):
        def secret(name, key):
            return base64.b64decode(self.get("Secret", name)["data"][key]).decode()

        env = pod["containers"][0]["env"]
        return {each["name"]: each.get("value") or secret(**each["valueFrom"]["secretKeyRef"]) for each in env}

    def bot(self, folder, slack, redis_url):
        """With loopback addresses in place of the cluster's."""
        pod = self.pod("Deployment", "scalewhy")
        variables = self.environment(pod)
        for name in ("SCALEWHY_LISTEN", "SCALEWHY_REDIS_URL", "SCALEWHY_CONFIG"):
            del variables[name]
        kubeconfig = self._plane.kubeconfig_of(self.namespace, pod["serviceAccountName"])
        settings = yaml.safe_load(self.get("ConfigMap", "scalewhy")["data"]["settings.yaml"])
        transport = "socket" if "SLACK_APP_TOKEN" in variables else "http"
        return Bot(folder, slack, kubeconfig, redis_url, transport, reading={}, variables=variables, **settings)


@pytest.fixture
def release(plane):
    with plane.namespace() as name:
        restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        plane.call("PATCH", f"/api/v1/namespaces/{name}", {"metadata": restricted}, "merge-patch+json")
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": m.metadata("scalewhy-slack", name)}
        plane.apply(secret | {"stringData": TOKENS})
        yield Release(plane, name)
        chart.helm("uninstall", "scalewhy", "--namespace", name, plane=plane)


def start_redis(release, folder, stack):
    pod, port = release.pod("StatefulSet", "scalewhy-redis"), free_port()
    ((variable, password),) = release.environment(pod).items()
    (name,), args = pod["containers"][0]["command"], pod["containers"][0]["args"]
    here = {f"$({variable})": password, pod["containers"][0]["volumeMounts"][0]["mountPath"]: str(folder)}
    words = [*(here.get(word, word) for word in args), "--bind", "127.0.0.1", "--port", str(port)]
    stack.callback(kill, spawn(folder / "redis.log", program(name), *words))
    wait_for(lambda: "Ready to accept" in (folder / "redis.log").read_text())
    url = f"redis://127.0.0.1:{port}/0"
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(url).ping()
    durable = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction", "dir": str(folder)}
    assert redis.Redis.from_url(url, password=password).config_get(*durable) == durable
    return url


def test_a_release_answers_and_after_an_upgrade_with_writes_applies_a_fix(plane, namespace, release, slack, tmp_path):
    def ask():
        return slack.next_message(lambda: slack.slash(f"checkout -n {namespace}", ASKER))

    def fix_buttons(answer):
        return [each for each in answer.buttons if each["action_id"].startswith("fix:")]

    assert f"kubectl exec -n {release.namespace} deploy/scalewhy -- scalewhy doctor" in release.install()
    deployment, _ = three_replicas_for_days(plane, namespace)
    wait_for(lambda: len(plane.pods(release.namespace)) == 3)
    with ExitStack() as stack:
        url = start_redis(release, tmp_path, stack)
        with release.bot(tmp_path, slack, url):
            answer = ask()
            assert ("held at 3 replicas" in answer.text, fix_buttons(answer)) == (True, [])

        # Redis keeps running with the first password.
        release.install(
            writes={"hpa": True, "namespaces": [namespace]},
            slack={"mode": "http"},
            ingress={"enabled": True, "host": "bot.example.com", "className": "alb", "tlsSecret": "tls"},
            networkPolicy={"enabled": True, "from": [{"namespaceSelector": {}}]},
            serviceAccount={"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/bot"}},
        )
        wait_for(lambda: sum("lifecycle" in pod["spec"]["containers"][0] for pod in plane.pods(release.namespace)) == 2)
        with release.bot(tmp_path, slack, url):
            answer = wait_for(lambda: fix_buttons(reply := ask()) and reply)
            card = slack.next_message(lambda: slack.click(answer, "fix:hpa.remove-metric", ASKER))
            slack.click(card, "approve", APPROVER)
            wait_for(lambda: plane.replicas(deployment) == 2)
    assert plane.writes_by_scalewhy(namespace) == [("patch", "horizontalpodautoscalers", 200)]
