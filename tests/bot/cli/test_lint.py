import json

import pytest
import yaml

from tests import manifests as m
from tests.sources import CHART, DEPLOYMENT, HPA, lay_out

WEB = yaml.safe_load(DEPLOYMENT)
WEB["metadata"]["namespace"] = "shop"
CPU = m.resource("cpu", 70)


def web(**spec):
    return WEB | {"spec": WEB["spec"] | spec}


def budget(**limit):
    spec = {"selector": {"matchLabels": {"app": "web"}}} | limit
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": WEB["metadata"], "spec": spec}


def pool(**disruption):
    spec = {"disruption": disruption, "template": {"spec": {}}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"}, "spec": spec}


def without_requests():
    return web(template=m.workload("web", "shop", 1, m.container(memory="1Gi"))["spec"]["template"])


@pytest.fixture
def lint(run):
    def linting(*documents):
        status, out, _ = run("lint", "-", "--json", stdin=yaml.safe_dump_all(documents).encode())
        found = {(each["code"], each["severity"]) for each in json.loads(out)["findings"]}
        assert status == any(severity == "error" for _, severity in found)
        return found

    return linting


@pytest.mark.parametrize(
    ("documents", "code", "severity"),
    [
        ([without_requests(), m.hpa(WEB, CPU)], "hpa.missing-request", "error"),
        ([WEB, m.hpa(WEB, CPU, down={"selectPolicy": "Disabled"})], "hpa.scale-down-disabled", "warning"),
        ([web(replicas=3), m.hpa(WEB, CPU)], "workload.replicas-overwritten", "error"),
        ([WEB, m.hpa(m.workload("wbe", "shop", 1), CPU)], "hpa.target-missing", "error"),
        ([m.hpa(WEB, CPU)], "hpa.target-missing", "warning"),
        ([WEB, m.hpa(WEB, CPU), m.hpa(WEB, CPU, name="other")], "hpa.duplicate", "error"),
        ([WEB, m.hpa(WEB, CPU), budget(minAvailable=2)], "node.pdb", "error"),
        ([web(replicas=3), budget(minAvailable="70%")], "node.pdb", "error"),
        ([web(replicas=1), budget(minAvailable=1)], "node.pdb", "warning"),
        ([WEB, m.scaled_object(WEB, {"type": "cpu"}, minReplicaCount=0)], "keda.misconfigured", "error"),
        ([pool(consolidateAfter="Never")], "karpenter.policy", "warning"),
        ([pool(consolidateAfter="1m", budgets=[{"nodes": "0"}])], "karpenter.budget", "warning"),
    ],
)
def test_each_fault_is_found(lint, documents, code, severity):
    assert lint(*documents) == {(code, severity)}


@pytest.mark.parametrize(
    "documents",
    [
        [WEB, m.hpa(WEB, CPU), budget(minAvailable=1)],
        [web(replicas=3), budget(maxUnavailable="10%")],
        [pool(consolidateAfter="1m", budgets=[{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}])],
    ],
)
def test_sound_manifests_pass(lint, documents):
    assert lint(*documents) == set()


def test_the_intended_mark_silences_a_finding(lint):
    hpa = m.hpa(WEB, CPU, down={"selectPolicy": "Disabled"})
    hpa["metadata"]["annotations"] = {"scalewhy/intended": "hpa.scale-down-disabled: it is a cache"}
    assert lint(web(replicas=3), hpa) == {("workload.replicas-overwritten", "error")}


def test_each_format_has_the_file_and_the_line(run, tmp_path):
    lay_out(tmp_path, {"a,b.yaml": f"{HPA}---\n{DEPLOYMENT}  replicas: 3\n".replace("\n", "\r\n").encode("utf-8-sig")})
    line = len(f"{HPA}---\n{DEPLOYMENT}".splitlines()) + 1
    (found,) = json.loads(run("lint", tmp_path, "--json")[1])["findings"]
    assert (found["file"], found["line"]) == (str(tmp_path / "a,b.yaml"), line)
    assert f"a%2Cb.yaml,line={line}," in run("lint", tmp_path, "--format", "github")[1]
    (result,) = json.loads(run("lint", tmp_path, "--format", "sarif")[1])["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": line}


def test_environments_in_folders_of_their_own_are_no_duplicates(run, tmp_path):
    lay_out(tmp_path, {f"{each}/all.yaml": f"{HPA}---\n{DEPLOYMENT}" for each in ("staging", "prod")})
    assert run("lint", tmp_path)[0] == 0


def test_an_unrendered_chart_gets_the_command_that_renders_it(run, tmp_path):
    status, _, error = run("lint", lay_out(tmp_path, CHART))
    assert (status, "helm template" in " ".join(error.split())) == (2, True)


def test_a_limit_stands_in_for_a_request(lint):
    limited = without_requests()
    limited["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "1"}
    assert lint(limited, m.hpa(WEB, CPU)) == set()


def test_environments_in_files_of_their_own_are_each_judged(run, tmp_path):
    lay_out(
        tmp_path, {"prod.yaml": f"{HPA}---\n{DEPLOYMENT}  replicas: 3\n", "staging.yaml": f"{HPA}---\n{DEPLOYMENT}"}
    )
    assert [each["file"] for each in json.loads(run("lint", tmp_path, "--json")[1])["findings"]] == [
        f"{tmp_path}/prod.yaml"
    ]


@pytest.mark.parametrize("has_kustomize", [True, False])
def test_under_kustomize_only_what_an_overlay_renders_is_an_error(run, tmp_path, renderers, monkeypatch, has_kustomize):
    if not has_kustomize:
        monkeypatch.setenv("PATH", "")
    unset = "patches: [{target: {kind: Deployment}, patch: '[{op: remove, path: /spec/replicas}]'}]"
    files = {"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": f"{DEPLOYMENT}  replicas: 3\n"}
    files |= {"prod/kustomization.yaml": f"resources: [../base, hpa.yaml]\n{unset}", "prod/hpa.yaml": HPA}
    assert run("lint", lay_out(tmp_path, files))[0] == 0
    status, out, _ = run(
        "lint", lay_out(tmp_path, {"prod/kustomization.yaml": "resources: [../base, hpa.yaml]"}), "--json"
    )
    (found,) = json.loads(out)["findings"]
    assert (status, found["file"]) == (has_kustomize, f"{tmp_path}/base/web.yaml")
