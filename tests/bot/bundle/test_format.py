"""format_1 was written by the first release that saved bundles. It must keep opening, so never regenerate it."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from bot.sources.bundle import storage
from bot.sources.bundle.finding import MANIFEST
from bot.sources.bundle.manifest import Query
from bot.sources.bundle.opening import open_bundle
from bot.sources.bundle.replay import ReplaySource
from bot.sources.bundle.replay_account import ReplayAccount
from bot.sources.decode import decode
from playbooks.model import kinds
from playbooks.model.aws.groups import Group, Hook
from playbooks.model.meta import ObjectName
from playbooks.model.selector import Selector
from playbooks.model.unread import Unread
from tests import manifests as m

SAMPLES = Path(__file__).with_name("format_1")
WORKLOAD = SAMPLES / "workload"


@pytest.fixture
def copy(bundle):
    return shutil.copytree(WORKLOAD, bundle)


@pytest.fixture
def complaint(run):
    def one_line(*options, target="my-hpa", status=2):
        found, out, error = run("why", target, *options)
        assert (found, out, error.count("\n")) == (status, "", 1), error
        return error

    return one_line


def edit(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | change(manifest)))


@pytest.mark.parametrize(("name", "code"), [("workload", "hpa.memory-floor"), ("group", "launch.timeout")])
def test_format_1_opens_whole(run, name, code):
    opened = open_bundle(storage.read_files(SAMPLES / name), name)
    assert len(opened.reads) == len(opened.manifest.reads)
    report = json.loads(run("why", opened.manifest.question.target, "--from", SAMPLES / name, "--json")[1])
    assert report["findings"][0]["code"] == code


def test_what_a_bundle_lacks_is_unread(run, complaint):
    for target in ("other", "deploy/shop/other", "node/other", "asg/other", "i-0123456789abcdef0"):
        assert "not in this bundle" in complaint("--from", WORKLOAD, target=target, status=3)
    for sample in SAMPLES.iterdir():
        scan = json.loads(run("scan", "--from", sample, "--json")[1])
        assert (len(scan["reports"]), scan["unread"][0]["reason"]) == (1, "not in this bundle")
    assert run("scan", "-n", "other", "--from", WORKLOAD) == (3, "", "scalewhy: Can't list HPAs: not in this bundle.\n")
    node = json.loads(run("why", "node/ip-10-0-8-40.ec2.internal", "--from", SAMPLES / "group", "--json")[1])
    assert "not in this bundle" in [each["reason"] for each in node["unread"]]


def test_a_wider_read_answers_a_narrower_query_and_never_the_reverse():
    pods = [decode(kinds.POD, m.pod(name, "shop", "n1")) for name in ("a", "b")]
    for pod, tier in zip(pods, ("front", "back"), strict=True):
        pod.metadata.labels.update(app="web", tier=tier)
    reads = {Query("list", "Pod", namespace="shop", selector="app=web"): pods, Query("list", "Deployment"): []}
    source = ReplaySource(reads, is_partial=False)
    assert source.list(kinds.POD, "shop", Selector.parse("app=web,tier=back")) == pods[1:]
    assert source.list(kinds.POD, "shop", name="a") == pods[:1]
    assert source.workload("shop", ObjectName("web", "Deployment", "apps/v1")) is None
    wider = (source.list(kinds.POD, "shop"), source.list(kinds.POD, "shop", name="c"), source.pods_on("n1"))
    assert all(isinstance(each, Unread) for each in wider)
    assert isinstance(ReplaySource(reads, is_partial=True).list(kinds.DEPLOYMENT, "shop", name="web"), Unread)

    group = Group(auto_scaling_group_name="a", min_size=0, max_size=1, desired_capacity=0)
    account = ReplayAccount({Query("autoscaling:DescribeAutoScalingGroups"): [group]}, is_partial=False)
    assert (account.find(Group, ["a"]), account.find(Group, ["b"])) == ([group], [])
    assert isinstance(account.find(Hook, ["a"]), Unread)


def test_later_additions_are_passed_over_and_a_later_format_is_refused(run, complaint, copy):
    edit(copy, lambda old: {"more": 1, "reads": [*old["reads"], {"query": {"call": "new"}, "outcome": "empty"}]})
    assert "held at 3" in run("why", "my-hpa", "--from", copy)[1]
    edit(copy, lambda _: {"version": 2, "reads": "elsewhere"})
    assert "format 2" in complaint("--from", copy)


def test_a_damaged_bundle_is_refused(complaint, copy):
    assert "can't be mixed" in complaint("--from", copy, "--from", copy)
    first = min(copy.glob("*/*.json"))
    for text in ("{", "[]", '{"items": [3]}'):
        first.write_text(text)
        assert f"{first.name} is damaged" in complaint("--from", copy)
    first.unlink()
    assert f"lacks scalewhy-reads/{first.name}" in complaint("--from", copy)
    edit(copy, lambda old: {"reads": [old["reads"][0] | {"outcome": "found", "file": "../outside.json"}]})
    assert "manifest is damaged" in complaint("--from", copy)


def test_zips(run, complaint, tmp_path, monkeypatch):
    packed = Path(shutil.make_archive(tmp_path / "again", "zip", SAMPLES, "workload"))
    assert "held at 3" in run("why", "my-hpa", "--from", packed)[1]
    monkeypatch.setattr(storage, "MOST_BYTES", 5000)
    assert "MiB unpacked" in complaint("--from", packed)
    packed.write_bytes(packed.read_bytes()[:500])
    assert "can't be unpacked" in complaint("--from", packed)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("hpa.yaml", "")
    assert "no bundle" in complaint("--from", packed)


def test_saving_replaces_a_bundle_and_nothing_else(run, complaint, bundle):
    saving = ("--from", WORKLOAD, "--save")
    assert run("why", "asg/ci-gpu-g4dn-2xlarge", "--from", SAMPLES / "group", "--save", bundle)[0] == 0
    assert {path.stat().st_mode & 0o077 for path in (bundle, *bundle.rglob("*"))} == {0}
    (notes := bundle / "scalewhy-reads" / "notes.txt").write_text("mine")
    assert run("why", "my-hpa", *saving, bundle)[0] == 0
    assert (notes.read_text(), list(bundle.rglob("*.log"))) == ("mine", [])
    for folder in (notes, notes / "below"):
        assert "Can't save to" in complaint(*saving, folder)
    (bundle / MANIFEST).write_text("mine too")
    assert "Can't save to" in complaint(*saving, bundle)
    (bundle / MANIFEST).unlink()
    assert "no part of a bundle" in complaint(*saving, bundle)
