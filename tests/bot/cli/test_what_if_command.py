import json

import pytest

from tests import saved

STORY = str(saved.INCIDENTS / "replicas" / "three-replicas-for-days" / "input")


@pytest.fixture
def what_if(run):
    return lambda words: run("what-if", *words.split(), "--from", STORY)


@pytest.mark.parametrize("words", ["my-hpa memory=90", "hpa my-hpa memory = 90 -n my-ns"])
def test_the_first_sentence_is_the_answer(what_if, words):
    status, out, _ = what_if(words)
    assert status == 0
    assert out.startswith("With a memory target of 90%, my-ns/my-hpa would stay at 3 replicas")
    assert "ceil(3 × 61/90) = 3" in out


def test_json(what_if):
    found = json.loads(what_if("my-hpa memory=95 window=60 --json")[1])
    assert (found["version"], found["target"]) == (1, "hpa/my-ns/my-hpa")
    assert (found["replicas_now"], found["replicas_after"], found["within_seconds"]) == (3, 2, 60)
    assert found["changes"] == ["memory target: 80% → 95%", "scale-down window: 300s → 60s"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("my-hpa", "takes cpu, memory"),
        ("memory=90", "Give a target"),
        ("my-hpa memory 90", "memory=90"),
        ("my-hpa min=1 fast", "'fast' is not setting=value"),
        ("my-hap min=1", "Did you mean hpa/my-hpa"),
    ],
)
def test_a_mistake_gets_one_line(what_if, words, cause):
    status, out, error = what_if(words)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error
