import logging
import os

import pytest
from hypothesis import settings

from bot.settings import ClusterSettings
from bot.sources.connection import Cluster
from tests.lab import chart, programs
from tests.lab.aws import Aws
from tests.lab.bot_process import LAB_CLUSTER, documented_actions
from tests.lab.control_plane import ControlPlane
from tests.lab.gitea import Gitea
from tests.lab.processes import sealed_environment
from tests.lab.prometheus import Prometheus
from tests.lab.redis_server import RedisServer
from tests.lab.slack import Slack

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-lab", action="store_true", help="fail, not skip, where the lab can't run")
    parser.addoption("--soak", action="store_true", help="strike each fault at each step of a plan, not at one")
    parser.addoption("--random-hpas", type=int, default=100, help="how many HPAs the differential test draws")
    parser.addoption("--hpa-seed", type=int, default=1, help="the differential test's seed")
    parser.addoption("--random-workloads", type=int, default=40, help="how many workloads the removal test shrinks")
    parser.addoption("--workload-seed", type=int, default=1, help="the removal test's seed")
    parser.addoption("--random-fits", type=int, default=100, help="how many pods the fit test gives the scheduler")
    parser.addoption("--load-curves", type=int, default=4, help="how many load curves the real HPA is played")
    parser.addoption("--random-estates", type=int, default=60, help="how many savings plans are checked by search")
    parser.addoption("--fit-seed", type=int, default=1, help="the fit test's seed")


@pytest.fixture(scope="session")
def lab_programs(request):
    try:
        programs.install()
    except programs.Unavailable as reason:
        (pytest.fail if request.config.getoption("--require-lab") else pytest.skip)(str(reason))


@pytest.fixture(autouse=True)
def sealed(monkeypatch):
    wanted = sealed_environment()
    for name in set(os.environ) - set(wanted):
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(autouse=True)
def quiet_log():
    """An earlier test may have set up the log as `serve` does."""
    logging.getLogger("bot").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def plane(lab_programs):
    with ControlPlane() as running:
        yield running


@pytest.fixture
def namespace(plane):
    with plane.namespace() as name:
        yield name


@pytest.fixture(scope="session")
def bot_kubeconfig(plane):
    """Under the chart's own roles and admission policies, with every write switched on."""
    settings = {"repositories": [{"url": "https://example.com/a/b", "forge": "gitea"}]}
    name, kubeconfig = chart.grant_access(plane, writes=chart.ALL_WRITES, settings=settings)
    fleets = {"apiGroups": ["example.com"], "resources": ["fleets", "fleets/scale"], "verbs": ["get", "patch"]}
    plane.allow(name, [fleets])
    return kubeconfig


@pytest.fixture
def cluster(bot_kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(bot_kubeconfig))
    return Cluster(ClusterSettings(**LAB_CLUSTER))


@pytest.fixture
def redis_server(lab_programs):
    with RedisServer() as server:
        yield server


@pytest.fixture
def slack():
    with Slack() as stand_in:
        yield stand_in
    assert stand_in.refusals == []


@pytest.fixture
def aws(sealed, monkeypatch):
    """Allows only what the policies in iam/ do."""
    with Aws() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        read, write = documented_actions()
        stand_in.allow_only([*read, *write])
        yield stand_in


@pytest.fixture
def renderers(lab_programs, sealed, monkeypatch):
    monkeypatch.setenv("PATH", programs.path_with_git_programs())


@pytest.fixture(scope="session")
def gitea(lab_programs):
    with Gitea() as server:
        yield server


@pytest.fixture
def prometheus(lab_programs):
    with Prometheus() as server:
        yield server
