"""What the API server lets the bot's own token do under the chart's policies. Every call is a dry run."""

import copy

import pytest
import requests
import yaml

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SCALE_DOWN_DISABLED
from playbooks.model.keda import FORCE_ACTIVATION, PAUSED, PAUSED_REPLICAS, PAUSED_SCALE_IN
from playbooks.model.placement import PREFERRED
from playbooks.model.steps import OUR_LABELS
from playbooks.views.autoscaler.flags import MADE_UP, SINCE
from tests import manifests as m
from tests.lab import chart
from tests.lab.kubelets import SCRIPTED
from tests.lab.processes import wait_for

POD, CONTAINER = "spec template spec", "spec template spec containers 0"
OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": "1"}
METADATA = [
    ("metadata labels", {"kubernetes.io/role": "other"}),
    ("metadata annotations", {"example.com/note": "other"}),
    ("metadata ownerReferences", [OWNER]),
    ("metadata finalizers", ["example.com/stay"]),
]
TERM = {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["baseline"]}]}
REQUIRED = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}
GRACE = (f"{POD} terminationGracePeriodSeconds", 5)
NEVER_IN_A_WORKLOAD = [
    *METADATA,
    (f"{CONTAINER} image", "example.com/other"),
    (f"{CONTAINER} command", ["sh"]),
    (f"{CONTAINER} args", ["--other"]),
    (f"{CONTAINER} env", [{"name": "OTHER", "value": "1"}]),
    (f"{CONTAINER} securityContext", {"runAsUser": 0}),
    (f"{POD} containers 1", m.container("other")),
    (f"{POD} initContainers", [m.container("other")]),
    (f"{POD} serviceAccountName", "other"),
    (f"{POD} volumes", [{"name": "other", "secret": {"secretName": "other"}}]),
    (f"{POD} hostNetwork", True),
    (f"{POD} tolerations", [{"operator": "Exists"}]),
    (f"{POD} affinity", {"nodeAffinity": REQUIRED}),
    ("spec template metadata annotations", {"example.com/note": "other"}),
    ("spec minReadySeconds", 9),
]


class Token:
    def __init__(self, plane, kubeconfig):
        self._plane = plane
        self._token = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]

    def refusal(self, method, path, body=None, media="json"):
        try:
            self._plane.request(method, f"{path}?dryRun=All", body, media, token=self._token)
        except requests.HTTPError as error:
            return str(error)
        return ""

    def setting(self, obj, path, value):
        """The path's keys have spaces between them. None removes the field."""
        pointer = "".join("/" + key.replace("/", "~1") for key in path.split())
        present = self._plane.get(obj)
        for key in path.split()[:-1]:
            present = present[int(key) if key.isdecimal() else key]
        is_item = isinstance(present, list) and int(path.split()[-1]) < len(present)
        operation = {"op": "remove" if value is None else "replace" if is_item else "add", "path": pointer}
        return self.refusal("PATCH", self._plane.path(obj), [operation | {"value": value}], "json-patch+json")

    def check(self, obj, denied, allowed=()):
        # The API server picks new policies up once a second.
        wait_for(lambda: "scalewhy may" in self.setting(obj, *denied[0]), 10)
        assert [(*each, told) for each in denied if "scalewhy may" not in (told := self.setting(obj, *each))] == []
        assert [(*each, told) for each in allowed if (told := self.setting(obj, *each))] == []


@pytest.fixture
def token(plane, bot_kubeconfig):
    return Token(plane, bot_kubeconfig)


def idle_autoscaler(*flags, name="cluster-autoscaler"):
    deployment = m.autoscaler("lab", *flags)
    deployment["metadata"]["name"], deployment["spec"]["replicas"] = name, 0
    return deployment


def command_of(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]["command"]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Rollout"])
def test_a_workload_takes_only_a_grace_period_and_a_preference(plane, namespace, token, kind):
    web = m.workload("web", namespace, 0, kind=kind)
    plane.apply(web)
    preference = (f"{POD} affinity", {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": TERM}]}})
    token.check(web, [*NEVER_IN_A_WORKLOAD, (f"{CONTAINER} args", ["--nodes=1:2:a"])], [GRACE, preference])
    plane.patch(web, {"spec": {"minReadySeconds": 9}})  # nobody else is confined


def test_an_hpa_takes_only_bounds_metrics_and_scale_down_behavior(plane, namespace, token):
    hpa = m.hpa(m.workload("web", namespace, 0), m.resource("cpu", 80))
    plane.apply(hpa)
    denied = [*METADATA, ("spec scaleTargetRef name", "other"), ("spec behavior", {"scaleUp": {"selectPolicy": "Min"}})]
    allowed = [
        ("spec minReplicas", 1),
        ("spec maxReplicas", 3),
        ("spec metrics 0", m.resource("cpu", 90, "app")),
        ("spec behavior", {"scaleDown": {"selectPolicy": "Max", "policies": [m.policy("Percent", 50, 60)]}}),
    ]
    token.check(hpa, denied, allowed)
    older = plane.path(hpa).replace("/v2/", "/v1/")
    retarget = {"spec": {"scaleTargetRef": {"name": "other"}}}
    assert "scalewhy may" in token.refusal("PATCH", older, retarget, "merge-patch+json")


def test_a_scaled_object_takes_no_other_target_address_or_credentials(plane, namespace, token):
    query = {"type": "prometheus", "metadata": {"serverAddress": "http://prometheus", "query": "up", "threshold": "5"}}
    cpu = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "80"}}
    scaled = m.scaled_object(m.workload("web", namespace, 0), query, cpu, idleReplicaCount=1)
    marks = PAUSED, PAUSED_REPLICAS, PAUSED_SCALE_IN, FORCE_ACTIVATION
    scaled["metadata"]["annotations"] = dict.fromkeys(marks, "1")
    plane.apply(scaled)

    def behavior(**parts):
        return "spec advanced", {"horizontalPodAutoscalerConfig": {"behavior": parts}}

    denied = [
        *METADATA,
        ("spec scaleTargetRef name", "other"),
        ("spec triggers 0 metadata serverAddress", "http://other"),
        ("spec triggers 0 metadata query", None),
        ("spec triggers 0 metadata hostFromEnv", "OTHER"),
        ("spec triggers 0 authenticationRef", {"name": "other"}),
        ("spec triggers 0 type", "cpu"),
        ("spec triggers 1 type", "metrics-api"),
        ("spec triggers 0", None),
        ("spec triggers 2", query),
        ("spec advanced", {"scalingModifiers": {"formula": "0"}}),
        behavior(scaleUp={"selectPolicy": "Disabled"}),
    ]
    allowed = [
        *((f"metadata annotations {mark}", None) for mark in marks),
        *((f"spec {key}", 2) for key in ("minReplicaCount", "maxReplicaCount", "cooldownPeriod")),
        ("spec idleReplicaCount", None),
        ("spec triggers 0 metadata threshold", "9"),
        ("spec triggers 0 metadata activationThreshold", "1"),
        ("spec triggers 0 metricType", "AverageValue"),
        ("spec triggers 1 metadata containerName", "app"),
        ("spec triggers 1", None),
        ("spec triggers 2", cpu | {"type": "memory"}),
        behavior(scaleDown={"stabilizationWindowSeconds": 60}),
    ]
    token.check(scaled, denied, allowed)


def test_a_pod_takes_only_marks_and_goes_only_gently(plane, namespace, token):
    pod = m.pod("web", namespace, "nowhere")
    pod["metadata"]["labels"] = {SCRIPTED: "true"}
    plane.apply(pod)
    denied = [*METADATA, ("spec containers 0 image", "example.com/other"), ("spec activeDeadlineSeconds", 1)]
    token.check(pod, denied, [("metadata annotations", {SAFE_TO_EVICT: "true"})])
    path, names = plane.path(pod), m.metadata("web", namespace)
    forced = {"kind": "Eviction", "apiVersion": "policy/v1", "metadata": names}
    forced["deleteOptions"] = {"gracePeriodSeconds": 0}
    forged = {"metadata": names, "involvedObject": {"kind": "Pod", **names}, "reason": "Killing"}
    wait_for(lambda: "only a pod that has finished" in token.refusal("DELETE", path), 10)
    wait_for(lambda: "its own grace period" in token.refusal("POST", f"{path}/eviction", forced), 10)
    wait_for(lambda: "only its own" in token.refusal("POST", f"/api/v1/namespaces/{namespace}/events", forged), 10)


def test_a_node_takes_only_a_cordon_plain_labels_and_the_loss_of_a_mark(plane, token):
    node = m.node(
        "confined", labels={"topology.kubernetes.io/zone": "a"}, taints=[{"key": "a", "effect": "NoSchedule"}]
    )
    node["metadata"]["annotations"] = {SCALE_DOWN_DISABLED: "true"}
    reserved = "node-restriction.kubernetes.io/secure", "node.kubernetes.io/instance-type", "karpenter.sh/nodepool"
    reserved += ("node.kubernetes.io/exclude-from-external-load-balancers",)
    denied = [
        *METADATA,
        *((f"metadata labels {key}", "other") for key in reserved),
        ("metadata labels topology.kubernetes.io/zone", None),
        ("metadata annotations karpenter.sh/do-not-disrupt", "true"),
        ("spec taints", None),
        ("spec taints 1", {"key": "other", "effect": "NoExecute"}),
        ("spec providerID", "aws:///us-east-1a/i-0ffffffff"),
    ]
    allowed = [
        ("spec unschedulable", True),
        *((f"metadata labels {key}", "a") for key in ("tier", "example.com/tier", "node.kubernetes.io/lifecycle")),
        (f"metadata annotations {SCALE_DOWN_DISABLED}", None),
    ]
    with plane.holding(node):
        token.check(node, denied, allowed)


def test_the_autoscaler_takes_only_the_flags_that_fixes_set(plane, token):
    autoscaler = idle_autoscaler("--expander", "random", "--scale-down-unneeded-time", "30m", "--scale-up-timeout=9m")
    namesake, flags = idle_autoscaler(name="other"), f"{CONTAINER} command"
    words = command_of(autoscaler)
    denied = [
        *NEVER_IN_A_WORKLOAD,
        (f"{flags} 0", "--nodes=1:2:a"),
        (f"{flags} 1", None),
        (f"{flags} 3", "priority"),
        (flags, [*words[:3], "--nodes=1:2:a", *words[3:]]),
        *(
            (flags, [*words, more])
            for more in ("--kubeconfig=/other", "--nodes-other=1", "--nodes=$(HOME)", "--ignore-taint", "word", "")
        ),
    ]
    allowed = [
        *((flags, [*words, f"--{flag}=1:2:a"]) for flag in (*SINCE, *MADE_UP)),
        (f"{flags} 5", "10m"),
        (flags, words[:4]),
        (f"{CONTAINER} args", ["--startup-taint=example.com/booting"]),
    ]
    with plane.holding(autoscaler, namesake):
        token.check(autoscaler, denied, allowed)
        token.check(namesake, [(flags, [*command_of(namesake), "--nodes=1:2:a"])])


def test_flags_and_templates_are_separate_opt_ins(plane, namespace):
    autoscaler = idle_autoscaler(name="scaler")
    autoscaler["metadata"]["namespace"] = namespace
    other = copy.deepcopy(autoscaler)
    other["metadata"]["name"] = "other"
    plane.apply(autoscaler, other)
    named = {"namespace": namespace, "deployment": "scaler"}
    flag = (f"{CONTAINER} command", [*command_of(autoscaler), "--scale-down-enabled=true"])
    with chart.access(plane, writes={"workload": True}, autoscaler=named) as (_, kubeconfig):
        Token(plane, kubeconfig).check(autoscaler, [flag], [GRACE])
    elsewhere = {"workload": True, "namespaces": ["default"]}
    with chart.access(plane, writes={"autoscaler": True} | elsewhere, autoscaler=named) as (_, kubeconfig):
        token = Token(plane, kubeconfig)
        token.check(autoscaler, [GRACE], [flag])
        assert all("cannot patch" in token.setting(other, *each) for each in (flag, GRACE))


def test_a_group_is_granted_and_confined_like_a_user(plane, namespace):
    hpa = m.hpa(m.workload("web", namespace, 0), m.resource("cpu", 80))
    plane.apply(hpa, {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": m.metadata("member", namespace)})
    with chart.access(plane, writes={"hpa": True}, accessOnly={"group": f"system:serviceaccounts:{namespace}"}):
        token = Token(plane, plane.kubeconfig_of(namespace, "member"))
        token.check(hpa, [("spec scaleTargetRef name", "other")], [("spec minReplicas", 1)])


def test_eviction_marks_have_their_own_switch(plane, namespace, token):
    web = m.workload("web", namespace, 0)
    plane.apply(web)
    mark = ("spec template metadata annotations", {SAFE_TO_EVICT: "true"})
    token.check(web, [("spec template metadata labels other", "1")], [mark])
    for writes, denied, allowed in (({"workload": True}, mark, GRACE), ({"evictionMarks": True}, GRACE, mark)):
        with chart.access(plane, writes=writes) as (_, kubeconfig):
            Token(plane, kubeconfig).check(web, [denied], [allowed])


def test_a_budget_takes_only_its_limit_and_only_our_own_are_made_or_deleted(plane, namespace, token):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 0}
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": m.metadata("web", namespace),
        "spec": spec,
    }
    plane.apply(budget)
    token.check(budget, [*METADATA, ("spec selector", {})], [("spec maxUnavailable", 1)])
    assert "scalewhy may" in token.refusal("DELETE", plane.path(budget))
    for home, labels in ((namespace, OUR_LABELS), ("kube-system", {})):
        new = budget | {"metadata": m.metadata("new", home, labels=labels)}
        assert "scalewhy may" in token.refusal("POST", plane.path(new).rpartition("/")[0], new)


def test_a_node_pool_takes_only_its_disruption_settings(plane, token):
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "confined"}}
    with plane.holding(pool | {"spec": {"disruption": {"consolidateAfter": "Never"}}}):
        denied = [*METADATA, ("spec limits", {"cpu": "1"}), ("spec template", {"spec": {}})]
        token.check(pool, denied, [("spec disruption consolidateAfter", "5m")])
