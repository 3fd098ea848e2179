"""The shipped chart, through real helm."""

import json
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

from bot.sources.cluster.permissions import WRITES
from tests.lab.processes import sealed_environment
from tests.lab.programs import program

CHART = Path(__file__).parents[2] / "helm"
IMAGE = {"image": {"repository": "example.com/scalewhy"}}
ALL_WRITES = dict.fromkeys([*WRITES, "asg"], True)


class HelmFailed(Exception):
    pass


def helm(*words, values=None, plane=None):
    with tempfile.TemporaryDirectory() as home:
        folders = {f"HELM_{each}_HOME": home for each in ("CACHE", "CONFIG", "DATA")}
        environment = {name: value for name, value in sealed_environment().items() if not name.startswith("HELM_")}
        done = subprocess.run(
            [program("helm"), *map(str, words), *([] if values is None else ["--values", "-"])],
            input=json.dumps(values),
            env=environment | folders | ({"KUBECONFIG": str(plane.kubeconfig)} if plane else {}),
            capture_output=True,
            text=True,
            timeout=120,
        )
    if done.returncode:
        raise HelmFailed(done.stdout + done.stderr)
    return done.stdout


def rendered(**values):
    text = helm("template", "scalewhy", CHART, "--namespace", "bots", values=IMAGE | values)
    return [each for each in yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if each]


def grant_access(plane, **values):
    """The chart's roles and policies without its pods, which every scan would see. Gives a name and a kubeconfig."""
    name = f"scalewhy-{secrets.token_hex(4)}"
    plane.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}})
    user = f"system:serviceaccount:default:{name}"
    values = {"accessOnly": {"user": user}} | values
    # Checking against the API's schema takes most of an install's time, and the full install's test does it.
    helm("install", name, CHART, "--disable-openapi-validation", values=values, plane=plane)
    return name, plane.kubeconfig_of("default", name)


@contextmanager
def access(plane, **values):
    name, kubeconfig = grant_access(plane, **values)
    try:
        yield name, kubeconfig
    finally:
        helm("uninstall", name, plane=plane)
