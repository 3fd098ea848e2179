"""The forms in which people save things, and what they save by mistake."""

import io
import json
import re
import sys
from datetime import datetime

import pytest
import yaml

from bot import yaml_text
from bot.commands.as_json import report_json
from bot.commands.questions import why
from bot.commands.targets import parse_target
from bot.errors import BadInput
from bot.settings import load_settings
from bot.sources.files import documents, folders
from bot.sources.files.source import FileSource
from playbooks.model import kinds
from tests import manifests as m
from tests.saved import INCIDENTS, Saved, incident, reported

DOCUMENTS = Saved(3, m.resource("cpu", 80), cpu=61).documents()
AS_YAML, AS_JSON = yaml.safe_dump_all(DOCUMENTS), json.dumps(DOCUMENTS)
HPA = """apiVersion: autoscaling/{}
kind: HorizontalPodAutoscaler
metadata: {{name: web}}
spec:
  scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}
  maxReplicas: 9
  {}
"""
DEPLOYMENT = """apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: &labels {app: web, version: 1.10, canary: no, built: 2026-01-02, ticket: 0123}
  annotations: {<<: *labels, canary: true}
  creationTimestamp: 2026-01-02 03:04:05
spec:
  selector: {matchLabels: *labels}
  template: {spec: {containers: [{name: app, resources: {requests: {cpu: 0.5, memory: 1e9}}}]}}
"""
HELM = "{{- if .Values.autoscaling.enabled }}\n" + HPA.format("v2", "minReplicas: {{ .Values.min }}") + "{{- end }}\n"
BOMB = "kind: Pod\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
CHAIN = "kind: Pod\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))


@pytest.fixture
def read(tmp_path):
    def source(*contents):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return FileSource(map(str, paths), "shop")

    return source


def only(source, kind):
    [found] = source.list(kind, "shop")
    return found


@pytest.mark.parametrize(
    "content",
    [
        f"```yaml\n{AS_YAML}```\n",
        f"$ kubectl get all -o json\n{AS_JSON}",
        "".join(f"ana@box:~$ k get -o yaml\n{yaml.safe_dump(each)}" for each in DOCUMENTS),
        "".join(f"PS C:\\> kubectl get -o json\r\n{json.dumps(each)}\r\n" for each in DOCUMENTS),
        "$ cat all.yaml\n" + AS_YAML.replace("\nspec:", "\n# kubectl apply -f -\nspec: # kubectl explain it"),
        b"".join(yaml.safe_dump(each).encode("utf-8-sig") for each in DOCUMENTS),
        yaml.safe_dump_all(DOCUMENTS, default_flow_style=True),
        f"Warning: autoscaling/v2beta2 is deprecated\n{AS_YAML}",
        AS_JSON.replace('"example.com/app"', r'"cut \ud83d"'),
        AS_JSON.replace('"shop"', '" Shop"').replace('"ReplicaSet"', '"replicaset"'),
    ],
    ids=[
        "fenced",
        "prompt",
        "prompts",
        "powershell",
        "comments",
        "joined-with-marks",
        "flow",
        "warning",
        "half-a-pair",
        "retyped",
    ],
)
def test_pasted_and_joined_files_give_the_same_objects(read, content):
    source = read(content)
    assert only(source, kinds.HPA).metrics[0].target == 80
    assert [pod.metadata.controller.kind for pod in source.list(kinds.POD, "shop")] == ["ReplicaSet"] * 3


@pytest.mark.parametrize(
    ("version", "field"),
    [
        ("v1", "targetCPUUtilizationPercentage: 65"),
        ("v2beta1", "metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 65}}]"),
        ("v2beta2", f"metrics: [{json.dumps(m.resource('cpu', 65))}]"),
    ],
)
def test_old_hpas_mean_the_same(read, version, field):
    text = HPA.format(version, field)
    for hpa in (only(read(each), kinds.HPA) for each in (text, text.partition("\n")[2])[: 1 + (version == "v1")]):
        assert [(metric.name, metric.target) for metric in hpa.metrics] == [("cpu", 65)]
        assert (hpa.spec.min_replicas, hpa.spec.behavior) == (1, None)


def test_a_manifest_is_read_as_it_was_meant(read):
    workload = only(read(DEPLOYMENT), kinds.DEPLOYMENT)
    labels = {"app": "web", "version": "1.10", "canary": "no", "built": "2026-01-02", "ticket": "0123"}
    assert workload.metadata.labels == workload.spec.selector.match_labels == labels
    assert workload.metadata.annotations == labels | {"canary": "true"}
    assert workload.metadata.creation_timestamp.isoformat() == "2026-01-02T03:04:05+00:00"
    [container] = workload.spec.template.spec.containers
    assert (workload.spec.replicas, container.request("cpu"), container.request("memory")) == (1, 500, 10**12)


def test_a_manifest_never_overrides_the_count_in_the_cluster(read):
    live = Saved(7, m.resource("cpu", 80)).status(metrics=[reported("cpu", 79)])
    assert only(read(json.dumps(live.hpa), DEPLOYMENT), kinds.DEPLOYMENT).spec.replicas is None
    assert only(read(json.dumps(live.workload), DEPLOYMENT), kinds.DEPLOYMENT).spec.replicas == 7


def test_a_manifest_that_leaves_its_count_to_an_autoscaler_has_none(read):
    keda = {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "jobs"}}
    for scaler in (HPA.format("v2", ""), json.dumps(keda | {"spec": {"scaleTargetRef": {"name": "web"}}})):
        assert only(read(scaler, DEPLOYMENT), kinds.DEPLOYMENT).spec.replicas is None


def copy_of_hpa(minimum, status=None, **metadata):
    hpa = yaml.safe_load(HPA.format("v2", f"minReplicas: {minimum}"))
    return json.dumps(hpa | {"metadata": {"name": "web", **metadata}, "status": status})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("other", "is_told"),
    [
        (copy_of_hpa(2, uid="a", resourceVersion="999"), False),
        (copy_of_hpa(2, uid="of another cluster", resourceVersion="5"), True),
        (copy_of_hpa(2), False),
        (copy_of_hpa(2, {"currentReplicas": 0, "desiredReplicas": 0}), False),
    ],
    ids=["earlier", "another", "manifest", "dry-run"],
)
def test_the_latest_copy_from_the_cluster_wins_in_any_order(read, other, is_told, order):
    source = read(*[copy_of_hpa(3, uid="a", resourceVersion="1000"), other][::order])
    assert (only(source, kinds.HPA).spec.min_replicas, bool(source.passed_over)) == (3, is_told)


def test_of_two_manifests_the_whole_one_wins_and_the_other_is_named(read):
    patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {paused: true}\n"
    source = read(DEPLOYMENT, patch)
    assert only(source, kinds.DEPLOYMENT).spec.selector is not None
    assert re.fullmatch(r"deploy/shop/web in .*1.yaml, for the different one in .*0.yaml", *source.passed_over)


def test_the_zeros_of_a_dry_run_are_no_status(read):
    zeros = dict.fromkeys(("currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods"), 0)
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "status": zeros}
    source = read(json.dumps(budget), copy_of_hpa(2, {"currentReplicas": 0, "desiredReplicas": 0}))
    assert (only(source, kinds.BUDGET).allows_none, only(source, kinds.HPA).reported_replicas) == (False, None)


def test_old_manifests_find_each_other_by_their_old_group(read):
    source = read(*(each.replace("apps/v1", "extensions/v1beta1") for each in (HPA.format("v2beta2", ""), DEPLOYMENT)))
    assert source.workload("shop", only(source, kinds.HPA).spec.scale_target_ref).name == "web"


def test_another_kind_of_autoscaler_is_named(read):
    other = HPA.replace("autoscaling/", "datadoghq.com/").replace("Horizontal", "Watermark").format("v1alpha1", "")
    assert "has a WatermarkPodAutoscaler" in read(other, DEPLOYMENT).passed_over[0]


def test_defaults_and_quantities_are_the_api_servers(plane, namespace, read):
    spellings = [0.1, 2, "1e3", "1E-2", "+1.5k", ".5", "5.", "1.5Gi", "100n", "12u", "0.0001", "1Ti", "007", "1e+2"]
    containers = [
        {"name": f"c{n}", "image": "a", "resources": {"limits": {"memory": each}, "requests": {"cpu": each}}}
        for n, each in enumerate(spellings)
    ]
    containers[0]["ports"] = [{"containerPort": 80}]
    spec = {"containers": containers, "hostNetwork": True}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}
    deployment = m.workload("unscaled", namespace, None)
    hpa = yaml.safe_load(HPA.format("v2", "behavior: {scaleDown: {stabilizationWindowSeconds: 60}}"))
    stored = []
    for each in (pod, deployment, hpa):
        each["metadata"]["namespace"] = namespace
        stored.append(plane.call("POST", plane.path(each).rpartition("/")[0] + "?dryRun=All", each))

    def facts(objects):
        source = read(json.dumps(objects))
        [pod], [deployment], [hpa] = (source.list(kind, "") for kind in (kinds.POD, kinds.DEPLOYMENT, kinds.HPA))
        requests = [(each.request("cpu"), each.request("memory")) for each in pod.spec.containers]
        return requests, pod.spec.host_ports, deployment.spec.replicas, hpa.spec

    assert facts([pod, deployment, hpa]) == facts(stored)


def _with_times(value, spell):
    if isinstance(value, dict):
        return {
            key: spell(datetime.fromisoformat(item))
            if key.endswith(("Time", "Timestamp")) and isinstance(item, str)
            else _with_times(item, spell)
            for key, item in value.items()
        }
    return [_with_times(item, spell) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "save",
    [
        lambda reply: json.dumps(_with_times(reply, datetime.timestamp)),
        lambda reply: yaml.safe_dump(_with_times(reply, lambda time: time)).replace("'true'", "true"),
        lambda reply: yaml.safe_dump([reply]),
        lambda reply: json.dumps(reply).replace('"Successful"', '"SUCCESSFUL"'),
    ],
    ids=["epoch", "yaml", "yaml-stream", "retyped"],
)
def test_aws_replies_give_the_same_answer_in_any_form(tmp_path, save):
    folder = INCIDENTS / "groups" / "gpu-killed-by-health-check"
    for path in (folder / "input").iterdir():
        text = path.read_text()
        is_aws = path.suffix == ".json" and "apiVersion" not in text
        (tmp_path / path.name).write_text(save(json.loads(text)) if is_aws else text)
    assert report_json(why(*incident(folder, tmp_path))) == report_json(why(*incident(folder)))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Name:      web\nNamespace: shop\nReference: Deployment/web\n", "kubectl describe; .*kubectl get hpa"),
        ("Name:   n1\nRoles:  <none>\n".encode("utf-16"), "kubectl describe; .*kubectl get nodes"),
        ("NAME    CPU(cores)   MEMORY(bytes)\nweb-0   3m   20Mi\n", "kubectl top; .*kubectl get --raw"),
        ("NAMESPACE   NAME   READY\nshop   web-0   1/1\n", "a table from kubectl get"),
        ("AUTOSCALINGGROUPS\tarn:aws:autoscaling:x\tworkers\n", "--output text; .*--output json"),
        (f"{'-' * 40}\n|   DescribeAutoScalingGroups   |\n", "--output table; .*--output json"),
        ('[{"AutoScalingGroupName": "workers"}]', "no --query"),
        ('{"AutoScalingGroupName": "workers", "Instances": []}', "no --query"),
        ('[[{"InstanceId": "i-0123456789", "InstanceType": "m6i.large"}]]', "no --query"),
        (DEPLOYMENT.replace("cpu: 0.5", 'cpu: "{{ .Values.cpu }}"'), "unrendered Helm template"),
        (HPA.replace("autoscaling/", "").format("v2", ""), "an HPA has apiVersion: autoscaling/v2"),
        (HPA.replace("HorizontalPodAutoscaler", "HPA").format("v2", ""), "and kind: HorizontalPodAutoscaler"),
        (HPA.format("v2", "scaleDown: {}"), "spec.scaleDown belongs under spec.behavior"),
        (HPA.format("v2", "behavior: {selectPolicy: Min}"), "belongs under spec.behavior.scaleDown"),
        (HPA.format("v2", "\nbehavior: {}"), "behavior belongs under spec"),
        (HPA.format("v2", "min: 6"), "Did you mean minReplicas"),
        (HELM, "unrendered Helm template; .*helm template"),
        (HPA.format("v2", "minReplicas: ${MIN}"), "variables aren't filled in"),
        ('Error from server (NotFound): deployments.apps "web" not found\n', "an error message.*kubectl get"),
        ('{"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}', "an error message"),
        ("\nAn error occurred (AccessDenied) when calling the DescribePolicies operation: no\n", "from the AWS CLI"),
        ("", "is empty"),
        (b"\x1f\x8b\x08\x00\x01\x02\xff", "not text; unpack it"),
        (HPA.format("v2", "targetCPUUtilizationPercentage: 50"), "autoscaling/v2 has no .*; autoscaling/v1 has"),
        (HPA.format("v1", "metrics: []"), "autoscaling/v1 has no spec.metrics"),
        (HPA.format("v2", "minReplica: 3"), "Did you mean minReplicas"),
        (HPA.format("v2", "behavior: {scaledown: {}}"), "Did you mean scaleDown"),
        (HPA.format("v2", "minReplicas\u00a0: 3"), "line 7: a no-break space"),
        (DEPLOYMENT.replace("kind: D", "kind: d"), "is spelled Deployment"),
        ('{"kind": "Pod",\n}', "line 2: a comma after the last item"),
        ("a: " + "[" * 200_000, "nested more than 200 levels"),
        ("- " * 200_000, "nested more than 200 levels"),
        ('{"a":' * 200_000, "nested more than 200 levels"),
        ('{"a":' * 201 + "1" + "}" * 201, "nested more than 200 levels"),
        (CHAIN, "nested more than 200 levels"),
        (BOMB, "aliases stand for more than 10,000,000 characters"),
        ("kind: Pod\nspec: &a [*a]\n", "line 2: an alias with no complete anchor"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_is_of_no_use_is_named_with_the_remedy(read, content, expected):
    with pytest.raises(BadInput, match=rf"0\.yaml.*{expected}"):
        read(content)


@pytest.fixture
def cluttered(tmp_path):
    files = {
        "chart/Chart.yaml": "apiVersion: v2\nname: web\n",
        "chart/values.yaml": "workload:\n  kind: Deployment\n bad: [\n",
        "chart/templates/hpa.yaml": HELM,
        "stack.yaml": "Resources: !Ref kind\nkind: !Sub x\n",
        "package.json": '{"name": "web", "kind": "x",}',
        "tsconfig.json": "// strict\n{}",
        "deploy.sh": f"#!/bin/sh\nkubectl apply -f - <<END\n{DEPLOYMENT}END\n",
        "main.go": 'package main\nconst a = `{"apiVersion": "v1", "kind": "Pod"}`\n',
        "backup.tar": f"a.yaml\0\0\0\0\0\0{DEPLOYMENT}",
        "describe.txt": "Name:   web\nNamespace:  shop\n",
        "usage.json": "Error from server (ServiceUnavailable): the server is currently unable\n",
        "locale/en.yaml": "error: Something went wrong\nok: Fine\n",
        "saved.bak": AS_YAML.replace("maxReplicas: 10", "maxReplicas: 4"),
        "overlay/hpa.yaml": HPA.format("v2", "").replace("scaleTargetRef", "#"),
        "allowed.yaml": "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [a, b]\n",
        "audit.log": '{"kind":"Event","apiVersion":"audit.k8s.io/v1","verb":"ge',
        "build.log": "kind: none\n",
        "node_modules/a/pod.yaml": "kind: Pod\n bad: [\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self.yaml").symlink_to(tmp_path / "self.yaml")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(documents.LARGEST + 1)
    return tmp_path


def test_other_files_in_a_folder_are_passed_over(cluttered):
    with pytest.raises(BadInput, match=r"holds nothing usable; .*hpa.yaml is an unrendered Helm template"):
        FileSource([str(cluttered / "chart")], "shop")
    (cluttered / "saved").write_text(AS_YAML)
    source = FileSource([str(cluttered)], "shop")
    assert (only(source, kinds.HPA).spec.max_replicas, only(source, kinds.DEPLOYMENT).spec.replicas) == (10, 3)
    told = ("hpa.yaml is an unrendered", "usage.json is an error message", "hpa.yaml is a patch")
    assert [each for each in told if each not in " ".join(source.passed_over)] == []
    assert FileSource([str(cluttered / "describe.txt"), str(cluttered / "saved")], "shop").passed_over


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("dump", AS_JSON[:-40]),
        ("hpa.yml", f"# ours\n{HPA.format('v2', ' bad: [')}"),
        ("groups.txt", '{\n  "AutoScalingGroups": [\n {'),
    ],
    ids=["list", "manifest", "reply"],
)
def test_a_damaged_file_of_ours_is_named_among_the_others(cluttered, name, content):
    (cluttered / "saved").write_text(AS_YAML)
    (cluttered / name).write_text(content)
    with pytest.raises(BadInput, match=name):
        FileSource([str(cluttered)], "shop")


def test_too_much_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "dump.json").open("wb") as file:
        file.write(b'{"kind": "List", "items": [')
        file.truncate(documents.LARGEST + 1)
    with pytest.raises(BadInput, match=r"dump\.json is larger than 2 GiB"):
        FileSource([str(tmp_path)], "shop")
    with pytest.raises(BadInput, match="larger than 1 MiB"):
        load_settings(tmp_path / "dump.json")
    with pytest.raises(BadInput, match="longer than 1000"):
        parse_target(["a" * 1001], None)
    monkeypatch.setattr(documents, "LARGEST", 2**20)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"kind: List\n" + b" " * 2**21)))
    with pytest.raises(BadInput, match="standard input is larger"):
        FileSource(["-"], "shop")
    monkeypatch.setattr(folders, "MOST_FILES", 0)
    with pytest.raises(BadInput, match="holds more than"):
        FileSource([str(tmp_path)], "shop")


def test_settings_have_the_same_limits_and_keep_names_as_written(tmp_path):
    path = tmp_path / "settings.yaml"
    for text, expected in (("[" * 200_000, "nested more than"), (BOMB, "aliases stand for")):
        path.write_text(text)
        with pytest.raises(BadInput, match=expected):
            load_settings(path)
    path.write_text("approvals: {break_glass: yes, protected: {namespaces: [no, 2024]}}\nclusters: [{name: 1.30}]")
    settings = load_settings(path)
    assert (settings.approvals.protected.namespaces, settings.clusters[0].name) == (["no", "2024"], "1.30")
    assert settings.approvals.break_glass is True


def test_yaml_means_what_pyyaml_makes_of_it():
    text = "a: &a {x: 1, y: [~, 0x1f, 1.5, on, '2', !!str 3]}\nb: &b {x: 2, z: t}"
    text += "\nc: {<<: [*a, *b], y: own}\nd: >\n  folded\n  text\n"
    assert list(yaml_text.load_all(text)) == [yaml.safe_load(text)]
