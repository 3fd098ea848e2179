"""A real etcd, API server, controller manager and scheduler, without containers."""

import json
import secrets
import shutil
import signal
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests
import yaml

from tests.lab import custom_kinds
from tests.lab.certificate import write_certificate
from tests.lab.kubelets import Kubelets
from tests.lab.metrics_apis import MetricsApis
from tests.lab.processes import free_port, kill, spawn, wait_for
from tests.lab.programs import program

DOWNSCALE_WINDOW = 4  # seconds; the controller's default is five minutes
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}, {"level": "None"}],
}


class ControlPlane:
    """Script what is played through `metrics` and `kubelets`, a namespace at a time."""

    def __enter__(self):
        with ExitStack() as stack:
            self._stack, self._resources = stack, {}
            self.folder = Path(tempfile.mkdtemp(prefix="scalewhy-lab-"))
            stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._start_services()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def request(self, method, path, body=None, media="json", token=None, **options):
        headers = {"Content-Type": f"application/{media}"} | ({"Authorization": f"Bearer {token}"} if token else {})
        data = None if body is None else json.dumps(body)
        reply = self._http.request(method, self.url + path, data=data, headers=headers, timeout=120, **options)
        if not reply.ok:
            raise requests.HTTPError(f"{reply.status_code} {path}: {reply.text[:500]}")
        return reply

    def call(self, method, path, body=None, media="json"):
        return self.request(method, path, body, media).json()

    def path(self, obj):
        version, meta = obj["apiVersion"], obj["metadata"]
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        if (version, obj["kind"]) not in self._resources:
            for resource in self.call("GET", root)["resources"]:
                if "/" not in resource["name"]:
                    self._resources[version, resource["kind"]] = resource["name"], resource["namespaced"]
        plural, namespaced = self._resources[version, obj["kind"]]
        scope = f"/namespaces/{meta['namespace']}" if namespaced else ""
        return f"{root}{scope}/{plural}/{meta['name']}"

    def apply(self, *objects, manager="kubectl"):
        """Server-side apply, with the status too where one is given."""
        for obj in objects:
            self.call("PATCH", f"{self.path(obj)}?fieldManager={manager}&force=true", obj, "apply-patch+yaml")
            if "status" in obj:
                self.patch(obj, {"status": obj["status"]}, "status")

    def patch(self, obj, patch, subresource=""):
        path = f"{self.path(obj)}/{subresource}".rstrip("/")
        return self.call("PATCH", f"{path}?fieldManager=kubectl", patch, "merge-patch+json")

    def get(self, obj):
        return self.call("GET", self.path(obj))

    def replicas(self, workload):
        return self.get(workload)["spec"]["replicas"]

    def pods(self, namespace="", selector=""):
        scope = f"/namespaces/{namespace}" if namespace else ""
        found = self.request("GET", f"/api/v1{scope}/pods", params={"labelSelector": selector}).json()["items"]
        return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in found]

    @contextmanager
    def namespace(self, name=None):
        name = name or f"test-{secrets.token_hex(4)}"
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        try:
            yield name
        finally:
            # Ahead of the namespace controller, so that the next test has the two cores to itself.
            self.call("DELETE", f"/apis/autoscaling/v2/namespaces/{name}/horizontalpodautoscalers")
            self.call("DELETE", f"/api/v1/namespaces/{name}")
            self.request("DELETE", f"/api/v1/namespaces/{name}/pods?gracePeriodSeconds=0")

    @contextmanager
    def holding(self, *objects):
        """For what no test's namespace holds, such as nodes."""
        try:
            self.apply(*objects)
            yield
        finally:
            for obj in objects:
                with suppress(requests.HTTPError):
                    self.call("DELETE", self.path(obj))

    @contextmanager
    def controllers_paused(self):
        self._controller_manager.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._controller_manager.send_signal(signal.SIGCONT)

    def kubeconfig_allowing(self, rules, namespace=None):
        """Credentials with only these RBAC rules, across the cluster or in one namespace."""
        name = f"user-{secrets.token_hex(4)}"
        self.allow(name, rules, namespace)
        return self.kubeconfig_of("default", name, namespace)

    def allow(self, name, rules, namespace=None):
        """For the service account of that name in the default namespace."""
        rbac = "rbac.authorization.k8s.io"
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}}
        role = {"apiVersion": f"{rbac}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}
        binding = {
            "apiVersion": f"{rbac}/v1",
            "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
            "metadata": {"name": name, "namespace": namespace},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", **account["metadata"]}],
        }
        self.apply(account, role, binding)

    def kubeconfig_of(self, namespace, account, home=None):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        token = self.call("POST", path, {"spec": {"expirationSeconds": 86400}})
        return self._write_kubeconfig(f"{namespace}.{account}", token["status"]["token"], home)

    def audit_log(self):
        """Of the calls by service accounts."""
        lines = (self.folder / "audit.log").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def calls_by_scalewhy(self, namespace):
        """(verb, resource, status) as the API server logged them, for service accounts."""
        return [
            (
                "dry run" if "dryRun=All" in entry["requestURI"] else entry["verb"],
                entry["objectRef"]["resource"],
                entry["responseStatus"]["code"],
            )
            for entry in self.audit_log()
            if entry.get("objectRef", {}).get("namespace") == namespace
        ]

    def writes_by_scalewhy(self, namespace):
        """Apart from the Events that tell of them."""
        calls = self.calls_by_scalewhy(namespace)
        return [call for call in calls if call[0] not in ("get", "list", "watch", "dry run") and call[1] != "events"]

    def _spawn(self, name, *flags):
        process = spawn(self.folder / f"{name}.log", program(name), *flags)
        self._stack.callback(kill, process)
        return process

    def _write_kubeconfig(self, user, token, namespace=None):
        context = {"cluster": "lab", "user": user, "namespace": namespace or "default"}
        cluster = {"server": self.url, "certificate-authority": f"{self.folder}/tls.crt"}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": context}],
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(yaml.safe_dump(kubeconfig))
        return path

    def _start_services(self):
        self._start_api_server(self.folder / "etcd")
        # Before the controller manager, which looks for new kinds only every 30 s.
        custom_kinds.install(self)
        self.metrics = self._stack.enter_context(MetricsApis(self))
        self._start_controllers()
        self.kubelets = self._stack.enter_context(Kubelets(self))

    def _start_api_server(self, store, *flags):
        folder, port, token = self.folder, free_port(), secrets.token_hex(16)
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.url = f"https://127.0.0.1:{port}"
        write_certificate(folder)
        self._http = requests.Session()
        self._http.trust_env, self._http.verify = False, str(folder / "tls.crt")
        self._http.headers["Authorization"] = f"Bearer {token}"
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        (folder / "audit.yaml").write_text(yaml.safe_dump(_AUDIT_POLICY))
        self.kubeconfig = self._write_kubeconfig("admin", token)
        self._spawn(
            "etcd", f"--data-dir={store}", "--unsafe-no-fsync",
            f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}",
        )  # fmt: skip
        self._api_server_command = (
            "kube-apiserver", f"--etcd-servers={etcd}", f"--secure-port={port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            f"--tls-cert-file={folder}/tls.crt", f"--tls-private-key-file={folder}/tls.key",
            f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost", f"--service-account-key-file={folder}/tls.key",
            f"--service-account-signing-key-file={folder}/tls.key", "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--audit-policy-file={folder}/audit.yaml", f"--audit-log-path={folder}/audit.log", *flags,
        )  # fmt: skip
        self._run_api_server()

    def restart_api_server(self):
        kill(self._api_server)
        self._run_api_server()

    def _run_api_server(self):
        self._api_server = self._spawn(*self._api_server_command)
        wait_for(lambda: self.call("GET", "/api/v1/namespaces/default"), 120)

    def _start_controllers(self):
        common = f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"
        common += "--kube-api-qps=500", "--kube-api-burst=500"
        self._controller_manager = self._spawn(
            "kube-controller-manager", *common,
            # No kubelet sends heartbeats, so the node lifecycle controller would evict everything.
            "--controllers=*,-node-lifecycle-controller", "--horizontal-pod-autoscaler-sync-period=1s",
            f"--horizontal-pod-autoscaler-downscale-stabilization={DOWNSCALE_WINDOW}s",
        )  # fmt: skip
        self._spawn("kube-scheduler", *common)
