"""Edits of a source for changes of each shape."""

import pytest
import yaml

from bot.sources.git.editing import edits_for, source_in
from playbooks.model.kinds import Ref
from playbooks.model.steps import Change, Patch
from tests import manifests as m
from tests.sources import DEPLOYMENT, HPA, lay_out

COMMAND = ("spec", "template", "spec", "containers", 0, "command")


def edited(folder, files, kind, change):
    ref = Ref("", kind, "shop", "web")
    (edit,) = edits_for(source_in(lay_out(folder, files), ref, [], []), [Patch(ref, "", "", (change,))])
    return edit.after


def test_a_metric_of_another_type_leaves_nothing_of_the_old(tmp_path):
    new = m.resource("cpu", 80, container="app")
    change = Change(("spec", "metrics", 0), m.resource("cpu", 80), new)
    assert (
        yaml.safe_load(edited(tmp_path, {"a.yaml": HPA}, "HorizontalPodAutoscaler", change))["spec"]["metrics"][1]
        == new
    )


def test_a_flag_is_one_more_line(tmp_path):
    text = f"{DEPLOYMENT}          command:\n          - run\t# first\n          - --a=1\n"
    change = Change(COMMAND, ["run", "--a=1"], ["run", "--a=1", "--b=2"])
    assert edited(tmp_path, {"a.yaml": text}, "Deployment", change) == f"{text}          - --b=2\n"


@pytest.mark.parametrize("rest", ["", "    b: c\n"])
def test_taking_a_key_out_keeps_the_comments_around_it(tmp_path, rest):
    def with_marks(marks):
        return DEPLOYMENT.replace("  name: web\n", f"  name: web\n  annotations:{marks}", 1)

    before = with_marks(f" # ours\n    # old: x\n    a: b\n{rest}")
    after = edited(tmp_path, {"a.yaml": before}, "Deployment", Change(("metadata", "annotations", "a"), "b", None))
    assert after == with_marks(f"{'' if rest else ' {}'} # ours\n    # old: x\n{rest}")
