"""`patch`, with the real helm and kustomize."""

import json
import subprocess

import pytest
import yaml

from tests import manifests as m
from tests.lab.gitea import commit, git
from tests.saved import NOW, Saved
from tests.sources import CHART, DEPLOYMENT, HPA, contents, lay_out, under

pytestmark = pytest.mark.usefixtures("renderers")
BASE = under(
    "base", {"kustomization.yaml": "resources: [hpa.yaml, web.yaml]\n", "hpa.yaml": HPA, "web.yaml": DEPLOYMENT}
)


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


@pytest.fixture
def patch(run, tmp_path, repo):
    """Memory holds web at 3 replicas, and a target of 92% would let one go."""
    saved = Saved(3, m.resource("cpu", 80), m.resource("memory", 80), cpu=14, memory=61)
    (tmp_path / "saved.json").write_text(json.dumps(saved.documents()))

    def patching(files, *words, folder=".", fix="hpa.set-target"):
        lay_out(repo, files)
        given = "--from", tmp_path / "saved.json", "--now", NOW.isoformat(), "--fix", fix
        return run("patch", "web", "--repo", repo / folder, *given, *words)

    return patching


def targets(*command):
    documents = yaml.safe_load_all(subprocess.run(command, capture_output=True, check=True).stdout)
    (hpa,) = (each for each in documents if each["kind"] == "HorizontalPodAutoscaler")
    return {e["resource"]["name"]: e["resource"]["target"]["averageUtilization"] for e in hpa["spec"]["metrics"]}


@pytest.mark.parametrize(
    "saved_as",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.rstrip().encode()],
)
def test_a_manifest_changes_by_one_value_and_no_byte_besides(patch, repo, saved_as):
    text = f"{DEPLOYMENT}---\n{HPA}"
    assert patch({"all.yaml": saved_as(text)}, "--write")[0] == 0
    assert contents(repo) == {"all.yaml": saved_as(text.replace("80}", "92}"))}


def test_without_write_it_prints_a_diff_that_git_applies(patch, repo):
    commit(lay_out(repo, {"shop/hpa.yaml": HPA}))
    status, diff, _ = patch({}, folder="shop")
    assert (status, git(repo, "status", "--porcelain")) == (0, "")
    (repo.parent / "fix.diff").write_text(diff)
    git(repo, "apply", repo.parent / "fix.diff")
    assert (repo / "shop/hpa.yaml").read_text() == HPA.replace("80}", "92}")


def test_a_metric_is_taken_out_with_its_own_lines(patch, repo):
    assert patch({"hpa.yaml": HPA}, "--write", fix="hpa.remove-metric")[0] == 0
    lines = HPA.splitlines()
    assert (repo / "hpa.yaml").read_text().splitlines() == lines[:9] + lines[13:]


def test_a_dirty_file_is_left_alone(patch, repo):
    commit(lay_out(repo, {"hpa.yaml": HPA}))
    status, _, error = patch({"hpa.yaml": f"{HPA}# more\n"}, "--write")
    assert (status, "hpa.yaml" in error, (repo / "hpa.yaml").read_text()) == (2, True, f"{HPA}# more\n")


@pytest.mark.parametrize("has_patch", [False, True])
def test_an_overlay_is_edited_and_its_base_is_not(patch, repo, has_patch):
    own = {"prod/kustomization.yaml": "# Production.\nnamespace: shop\nresources:\n  - ../base\n"}
    if has_patch:
        own["prod/kustomization.yaml"] += "patches:\n  - path: hpa.yaml\n"
        own["prod/hpa.yaml"] = HPA
    assert patch(BASE | own, "--write", folder="prod")[0] == 0
    changed = [name for name, data in contents(repo).items() if data != (BASE | own)[name].encode()]
    assert changed == ["prod/hpa.yaml" if has_patch else "prod/kustomization.yaml"]
    assert targets("kustomize", "build", repo / "prod") == {"cpu": 80, "memory": 92}


def test_a_charts_value_is_found_by_rendering_and_set_in_the_last_file(patch, repo):
    values = {"all.yaml": "port: 81\n", "prod.yaml": "# Production.\nscaling:\n  busy: 80 # measured\n"}
    assert patch(CHART | values, "--write", "-f", repo / "all.yaml", "-f", repo / "prod.yaml")[0] == 0
    expected = CHART | values | {"prod.yaml": values["prod.yaml"] + "  full: 92\n"}
    assert contents(repo) == {name: text.encode() for name, text in expected.items()}


def test_helms_own_scaffold(patch, repo):
    subprocess.run(["helm", "create", chart := repo.with_name("web")], check=True, capture_output=True)
    values = {"prod.yaml": "autoscaling:\n  enabled: true\n  targetMemoryUtilizationPercentage: 80\n"}
    assert patch(values, "--write", "-f", repo / "prod.yaml", folder=chart)[0] == 0
    assert targets("helm", "template", chart, "-f", repo / "prod.yaml") == {"cpu": 80, "memory": 92}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (CHART | {"templates/hpa.yaml": HPA}, "hard-codes"),
        (CHART | {"templates/hpa.yaml": HPA.replace("80", "{{ .Values.port }} ")}, "several fields"),
        (CHART | {"templates/broken.yaml": "{{ .Values.no.such }}"}, "broken.yaml"),
        ({"hpa.yaml": HPA.replace("80}", "70}")}, "70"),
        ({"hpa.yaml": HPA.replace("80}", "&both 80}").replace(": 80", ": *both")}, "anchor"),
        (BASE, "base is a Kustomize folder"),
        ({"web.yaml": DEPLOYMENT}, "no HorizontalPodAutoscaler"),
        ({"a.yaml": HPA, "b.yaml": HPA}, "more than one"),
        ({"kustomization.yaml": "resources: ['http://127.0.0.1:9/base']"}, "127.0.0.1:9"),
        ({"kustomization.yaml": "patches: [{path: 'http://127.0.0.1:9/a.yaml'}]"}, "Nothing else is fetched"),
    ],
)
def test_where_no_edit_gives_exactly_the_fix_nothing_changes(patch, repo, files, named):
    status, _, error = patch(files, "--write")
    assert (status, named in " ".join(error.split())) == (2, True), error
    assert contents(repo) == {name: text.encode() for name, text in files.items()}
