import json

import pytest


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "bundle"


@pytest.fixture
def round_trip(run, bundle, monkeypatch):
    """The report, once its bundle has given the same one with no cluster, AWS, settings or flags."""

    def report(target, *options):
        status, out, error = run("why", target, *options, "--json", "--save", bundle)
        assert (status, error) == (0, "")
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("KUBECONFIG", "/nonexistent")
            elsewhere.setenv("SCALEWHY_CONFIG", "/nonexistent")
            for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
                elsewhere.delenv(name, raising=False)
            assert run("why", target, "--from", bundle, "--json") == (0, out, "")
        return json.loads(out)

    return report


@pytest.fixture
def saved_text(bundle):
    return lambda: "".join(path.read_text() for path in bundle.rglob("*") if path.is_file())
