"""What the chart renders from its values."""

from contextlib import nullcontext

import pytest
import yaml

from bot.settings import Settings
from bot.sources.cluster.permissions import READS, WRITES
from playbooks.fixes.registry import FIX_KINDS
from playbooks.model.permission import Permission
from tests.lab import chart

APPROVALS = {
    "approvers": ["U0ALL"],
    "rules": [
        {"approvers": ["U0SHOP"], "namespaces": ["shop"], "kinds": ["*.set-bounds", "pod*"]},
        {"approvers": ["U0AWS"], "kinds": ["asg.*"]},
    ],
    "second_person": "always",
}
EXTRAS = {
    "slack": {"mode": "http"},
    "ingress": {"enabled": True, "host": "bot.example.com"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
}


def only(objects, kind):
    (found,) = (each for each in objects if each["kind"] == kind)
    return found


def granted(objects):
    return {
        Permission(group, resource, verb, name, role["metadata"].get("namespace") == "kube-system")
        for role in objects
        for rule in role.get("rules", ())
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
        for name in rule.get("resourceNames", [""])
    }


def approvals(**values):
    text = only(chart.rendered(**values), "ConfigMap")["data"]["settings.yaml"]
    return Settings.model_validate(yaml.safe_load(text)).approvals


@pytest.mark.parametrize("values", [{}, EXTRAS | {"writes": chart.ALL_WRITES}], ids=["default", "everything"])
def test_it_passes_lint(values):
    chart.helm("lint", "--strict", chart.CHART, values=chart.IMAGE | values)


def test_each_family_of_fixes_has_a_switch():
    """Pull requests are switched on by naming a repository."""
    switches = yaml.safe_load((chart.CHART / "values.yaml").read_text())["writes"]
    assert switches == {kind.family: False for kind in FIX_KINDS.values() if kind.family != "git"} | {"namespaces": []}


@pytest.mark.parametrize("family", [None, *chart.ALL_WRITES])
def test_the_roles_are_exactly_what_the_code_needs(family):
    objects = chart.rendered(writes={family: True} if family else {})
    assert granted(objects) == {*READS, *WRITES.get(family, ())}
    policies = (each["spec"] for each in objects if each["kind"] == "ValidatingAdmissionPolicy")
    confined = {
        name for each in policies for rule in each["matchConstraints"]["resourceRules"] for name in rule["resources"]
    }
    # A Scale holds nothing but the count.
    assert confined >= {e.resource for e in WRITES.get(family, ()) if e.verb != "get" and "/scale" not in e.resource}


def test_only_the_metrics_apis_have_a_wildcard_and_no_secret_is_within_reach():
    every = {*READS, *(each for family in WRITES.values() for each in family)}
    assert {each.group for each in every if "*" in str(each)} == {"custom.metrics.k8s.io", "external.metrics.k8s.io"}
    assert not any("secret" in each.resource for each in every)


def test_with_namespaces_only_nodes_and_pools_are_writable_across_the_cluster():
    objects = chart.rendered(writes=chart.ALL_WRITES | {"namespaces": ["shop", "123"]})
    everywhere = granted(each for each in objects if each["kind"] == "ClusterRole") - set(READS)
    assert {each.resource for each in everywhere} == {"nodes", "nodepools"}
    bound = {each["metadata"]["namespace"] for each in objects if each["kind"] == "RoleBinding"}
    assert bound == {"shop", "123", "default", "kube-system"}


def test_nobody_may_approve_what_is_switched_off():
    assert approvals(settings={"approvals": APPROVALS}).is_read_only
    narrowed = approvals(settings={"approvals": APPROVALS}, writes={"hpa": True, "pod": True})
    assert (narrowed.approvers, narrowed.second_person) == ([], "always")
    assert [(rule.approvers, rule.namespaces, rule.kinds) for rule in narrowed.rules] == [
        (["U0SHOP"], ["shop"], ["hpa.set-bounds", "pod.set-bounds", "pod.*"]),
        (["U0ALL"], [], ["hpa.*", "pod.*"]),
    ]


def test_with_further_clusters_the_approvals_stay_as_written():
    written = Settings.model_validate({"approvals": APPROVALS}).approvals
    assert approvals(settings={"approvals": APPROVALS}, kubeconfig={"existingSecret": "others"}) == written
    assert approvals(settings={"approvals": APPROVALS, "clusters": [{"eks": "prod"}]}) == written


def test_your_own_redis_and_variables_replace_the_charts():
    redis = {"url": "rediss://cache.example.com:6380/1", "existingSecret": "cache", "caSecret": "authority"}
    objects = chart.rendered(redis=redis, env=[{"name": "SCALEWHY_LISTEN", "value": "[::]:3000"}])
    assert not {"StatefulSet", "Secret"} & {each["kind"] for each in objects}
    env = only(objects, "Deployment")["spec"]["template"]["spec"]["containers"][0]["env"]
    by_name = {each["name"]: each.get("value") or each["valueFrom"]["secretKeyRef"] for each in env}
    assert (len(by_name), by_name["SCALEWHY_LISTEN"]) == (len(env), "[::]:3000")
    assert by_name["SCALEWHY_REDIS_URL"] == f"{redis['url']}?ssl_ca_certs=/etc/scalewhy/redis/ca.crt"
    assert by_name["SCALEWHY_REDIS_PASSWORD"] == {"name": "cache", "key": "password"}


def test_the_ingress_shows_only_slacks_route_and_the_monitor_finds_the_bot():
    objects = chart.rendered(**EXTRAS)
    assert [each["path"] for each in only(objects, "Ingress")["spec"]["rules"][0]["http"]["paths"]] == ["/slack/events"]
    monitor = only(objects, "ServiceMonitor")["spec"]
    wanted, port = monitor["selector"]["matchLabels"].items(), monitor["endpoints"][0]["port"]
    matching = (e for e in objects if e["kind"] == "Service" and wanted <= e["metadata"]["labels"].items())
    assert [e["metadata"]["name"] for e in matching if e["spec"]["ports"][0]["name"] == port] == ["scalewhy"]


def test_a_repository_brings_its_approvers_and_the_reading_of_deployers():
    settings = {"approvals": APPROVALS, "repositories": [{"url": "https://example.com/a/b", "forge": "gitea"}]}
    assert approvals(settings=settings).rules[-1].kinds == ["git.*"]
    added = granted(chart.rendered(settings=settings)) - set(READS)
    assert {each.resource for each in added} == {"applications", "kustomizations", "helmreleases", "gitrepositories"}


def test_access_only_needs_no_image_and_brings_nothing_that_runs():
    objects = chart.rendered(image={}, accessOnly={"user": "bot"}, writes={"hpa": True})
    assert {each["apiVersion"].partition(".")[0] for each in objects} == {"rbac", "admissionregistration"}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"image": {}}, "image.repository is required"),
        ({"writes": {"hpas": True}}, "hpas"),
        ({"writes": {"hpa": "false"}}, "boolean"),
        ({"writes": {"autoscaler": True}, "autoscaler": {"namespace": ""}}, "needs autoscaler.namespace"),
        ({"accessOnly": {"user": "a", "group": "b"}}, "not both"),
        ({"redis": {"url": "redis://:word@cache"}}, "must not hold a password"),
        ({"redis": {"caSecret": "authority"}}, "rediss://"),
        ({"ingress": {"enabled": True}}, "ingress"),
        ({"slack": {"mode": "http"}, "networkPolicy": {"enabled": True}}, "networkPolicy.from"),
    ],
)
def test_a_wrong_value_is_named(values, words):
    with pytest.raises(chart.HelmFailed, match=words):
        chart.rendered(**values)


def test_the_usual_pod_values_reach_the_bot():
    volume, mount = {"name": "ca", "configMap": {"name": "ca"}}, {"name": "ca", "mountPath": "/etc/ca"}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}
    objects = chart.rendered(
        serviceAccount={"create": False, "name": "ours"},
        podLabels={"team": "platform", "app.kubernetes.io/name": "other"},
        extraVolumes=[volume],
        extraVolumeMounts=[mount],
        affinity=affinity,
        priorityClassName="critical",
    )
    deployment = only(objects, "Deployment")["spec"]
    pod = deployment["template"]["spec"]
    assert deployment["template"]["metadata"]["labels"] == deployment["selector"]["matchLabels"] | {"team": "platform"}
    assert (pod["volumes"][-1], pod["containers"][0]["volumeMounts"][-1], pod["affinity"]) == (volume, mount, affinity)
    assert (pod["serviceAccountName"], pod["priorityClassName"]) == ("ours", "critical")
    assert "ServiceAccount" not in [each["kind"] for each in objects]


@pytest.mark.parametrize(
    ("version", "family", "is_refused"),
    [("1.29.8-eks-a737599", "hpa", True), ("1.30.0-eks-036c24b", "hpa", False), ("1.29.8", "asg", False)],
)
def test_writes_need_a_kubernetes_that_has_admission_policies(version, family, is_refused):
    with pytest.raises(chart.HelmFailed, match=r"1\.30") if is_refused else nullcontext():
        values = chart.IMAGE | {"writes": {family: True}}
        assert "kind: Deployment" in chart.helm("template", chart.CHART, "--kube-version", version, values=values)


def test_workers_get_pods_of_their_own_which_may_reach_redis():
    settings = {"clusters": [{"name": name, "context": name} for name in ("home", "eu", "us")]}
    workers = [{"name": "far", "clusters": ["eu", "us"], "replicas": 3}]
    objects = chart.rendered(settings=settings, workers=workers, networkPolicy={"enabled": True})
    specs = [each["spec"] for each in objects if each["kind"] == "Deployment"]
    assert [(each["replicas"], each["template"]["spec"]["containers"][0]["args"]) for each in specs] == [
        (2, ["serve", "--no-worker-for=eu", "--no-worker-for=us"]),
        (3, ["serve", "--worker-for=eu", "--worker-for=us"]),
    ]
    of_redis = next(e for e in objects if e["kind"] == "NetworkPolicy" and e["metadata"]["name"].endswith("redis"))
    assert [each["podSelector"] for each in of_redis["spec"]["ingress"][0]["from"]] == [e["selector"] for e in specs]
    with pytest.raises(chart.HelmFailed, match="eu is not among"):
        chart.rendered(workers=workers)
