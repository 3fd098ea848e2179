"""Fixes as pull requests, on the real control plane and in a real Gitea."""

from datetime import timedelta

import pytest
import yaml
from msgspec.structs import replace

from bot.changes.arrival import news_of
from bot.commands.targets import Target
from bot.doctor.repositories import check_repository
from bot.errors import BadInput
from bot.settings import ClusterSettings, Repository
from bot.sources.connection import Cluster
from bot.sources.git import forges, writer
from bot.sources.writes import WriteRefused, WriteTurnedAway
from bot.store.records import State
from bot.store.routines import Merge, Proof
from bot.store.store import Store
from playbooks.fixes.kinds import git_pull_request
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER
from tests.lab.forges import ForgeApi
from tests.lab.gitea import commit, git
from tests.lab.incidents import stage
from tests.office import Crash, Office
from tests.sources import CHART, HPA, lay_out, under

pytestmark = pytest.mark.usefixtures("renderers")
FLUX = "kustomize.toolkit.fluxcd.io"


@pytest.fixture(scope="module")
def hpa(plane):
    with plane.namespace() as namespace:
        web = m.workload("web", namespace, 3)
        held = m.hpa(web, m.resource("memory", 80), m.resource("cpu", 80))
        stage(plane, web, held, {"cpu": "14m", "memory": "157Mi"})
        yield held


class Team(Office):
    """An office with a repository, of which `folder` is a clone."""

    def publish(self, files, **settings):
        self.url, self.path = self.gitea.publish(lay_out(self.folder, files))
        self.use(**settings)

    def use(self, **settings):
        self.repository = Repository(**{"url": self.url, "forge": "gitea", "sources": [{}]} | settings)
        self.cluster = self.clusters["lab"] = Cluster(ClusterSettings(**LAB_CLUSTER), None, [self.repository])

    @property
    def fix(self):
        return next(each for each in self.ask().fixes if each.kind == "hpa.set-target")

    def propose(self, *_):
        return self.desk.propose(git_pull_request.offer(self.fix, "Memory holds it.").request, ASKER, "C1", "1.0")

    @property
    def branches(self):
        return [each.rpartition("heads/")[2] for each in git(self.folder, "ls-remote", "--heads").splitlines()]

    @property
    def pulls(self):
        return self.gitea.call("GET", f"{self.path}/pulls").json()


@pytest.fixture
def team(plane, cluster, redis_server, hpa, gitea, tmp_path, monkeypatch):
    monkeypatch.setenv("SCALEWHY_GIT_TOKEN", gitea.token)
    office = Team(cluster, Store(redis_server.url), Target("web", namespace=hpa["metadata"]["namespace"]))
    office.gitea, office.folder = gitea, tmp_path / "repo"
    yield office
    plane.patch(hpa, {"metadata": {"labels": None}})


def test_it_is_opened_once_only_after_approval_and_is_audited(team, plane, hpa):
    team.publish({"hpa.yaml": HPA})
    plan = team.propose()
    assert (team.look(plan).state, team.branches) == (State.PROPOSED, ["main"])
    plan = team.ended(team.desk.decide(plan.id, APPROVER, "2.0", approve=True))
    team.look(plan)
    (pull,) = team.pulls
    assert (plan.state, plan.journal[0].detail, pull["merged"]) == (State.UNEXERCISED, pull["html_url"], False)
    assert ("Memory holds it." in pull["body"], team.trail(plan)[-1]) == (True, ("web", "applied"))
    git(team.folder, "fetch", "--quiet")
    assert git(team.folder, "show", f"origin/{pull['head']['ref']}:hpa.yaml") == HPA.replace("80}", "92}")
    assert plane.writes_by_scalewhy(hpa["metadata"]["namespace"]) == []
    with pytest.raises(BadInput, match=pull["html_url"]):
        team.propose()


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_the_other_forges(team, gitea, kind):
    team.publish({"hpa.yaml": HPA})
    with ForgeApi(kind, team.path.removeprefix("/repos/"), gitea.token) as api:
        team.use(forge=kind, api_url=api.url)
        assert [each.status for each in check_repository(team.repository)] == ["ok"]
        api.refusal = 403
        assert (team.ended(team.approved()).state, team.branches) == (State.FAILED, ["main"])
        api.refusal = None
        link = team.ended(team.approved()).journal[0].detail
        assert (len(api.requests), link.endswith("pull/1" if kind == "github" else "merge_requests/1")) == (1, True)
        with pytest.raises(BadInput, match=link):
            team.propose()


def test_a_crash_after_the_call_is_settled_by_asking_the_forge(team, monkeypatch):
    team.publish({"hpa.yaml": HPA})
    plan, opening = team.approved(), forges.Forge.open_request

    def crashing(*arguments):
        opening(*arguments)
        raise Crash

    monkeypatch.setattr(forges.Forge, "open_request", crashing)
    with pytest.raises(Crash):
        team.look(plan)
    assert [team.ended(plan).journal[0].detail] == [each["html_url"] for each in team.pulls]


def test_a_file_that_changed_after_the_approval_stops_it(team):
    team.publish({"hpa.yaml": HPA})
    plan = team.approved()
    commit(lay_out(team.folder, {"hpa.yaml": f"# Changed.\n{HPA}"}))
    git(team.folder, "push", "--quiet")
    assert (team.ended(plan).state, team.branches) == (State.STALE, ["main"])


def test_the_writer_itself_refuses_what_the_checks_before_it_may_have_missed(team):
    team.publish({"hpa.yaml": HPA})
    (step,) = team.propose().fix.steps

    def too_late():
        raise WriteTurnedAway("too late")

    def is_refused(step, repositories=team.cluster.git, before_send=lambda: None):
        heads = git(team.folder, "ls-remote")
        with pytest.raises(WriteRefused):
            writer.send(repositories, step, "Title", "Text", before_send)
        return git(team.folder, "ls-remote") == heads

    assert is_refused(replace(step, files=(replace(step.files[0], digest="other"),)))
    assert is_refused(replace(step, branch="main"))
    assert is_refused(step, repositories=None)
    assert is_refused(step, before_send=too_late)


def test_a_forges_own_error_leaves_the_request_in_doubt(team, gitea):
    team.publish({"hpa.yaml": HPA})
    with ForgeApi("github", team.path.removeprefix("/repos/"), gitea.token) as api:
        team.use(forge="github", api_url=api.url)
        api.refusal = 502
        assert (team.ended(team.approved()).journal[0].is_in_doubt, len(team.branches)) == (True, 2)


def test_a_refused_push_is_named_and_leaves_nothing(team, gitea):
    team.publish({"hpa.yaml": HPA})
    gitea.call("POST", f"{team.path}/branch_protections", {"rule_name": "scalewhy/*"}).raise_for_status()
    plan = team.ended(team.approved())
    assert (plan.state, "push" in plan.outcome, team.branches) == (State.FAILED, True, ["main"])
    assert gitea.token not in repr(plan)


def application(hpa, url, **source):
    metadata = m.metadata(f"web-{hpa['metadata']['namespace']}", hpa["metadata"]["namespace"])
    spec = {"source": {"repoURL": url, "targetRevision": "HEAD"} | source}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}


def hand_to_argo(plane, hpa, app):
    plane.apply(app)
    plane.patch(hpa, {"metadata": {"labels": {"argocd.argoproj.io/instance": app["metadata"]["name"]}}})


@pytest.mark.parametrize(
    ("helm", "edited"),
    [
        ({"valueFiles": ["prod.yaml"]}, "chart/prod.yaml"),
        ({"valueFiles": ["prod.yaml"], "valuesObject": {"port": 81}}, "apps/web.yaml"),
        ({"values": "port: 81\nscaling:\n  full: 80\n"}, "apps/web.yaml"),
    ],
)
def test_argo_cd_says_where_the_values_are(team, plane, hpa, helm, edited):
    written = yaml.safe_dump(application(hpa, "elsewhere", path="chart", helm=helm), default_style="|")
    team.publish(under("chart", CHART | {"prod.yaml": "port: 82\n"}) | {"apps/web.yaml": written}, sources=[])
    hand_to_argo(plane, hpa, application(hpa, team.url.removesuffix(".git"), path="chart", helm=helm))
    assert [each.path for each in team.propose().fix.steps[0].files] == [edited]


@pytest.mark.parametrize(
    "source",
    [
        {"path": "chart", "helm": {"valuesObject": {"port": 81}}},
        {"path": "plain", "kustomize": {"patches": [{"target": {"kind": "HorizontalPodAutoscaler"}, "patch": "[]"}]}},
    ],
)
def test_what_only_the_deployers_object_holds_is_no_reason_to_edit_shared_files(team, plane, hpa, source):
    team.publish(under("chart", CHART) | {"plain/hpa.yaml": HPA}, sources=[])
    hand_to_argo(plane, hpa, application(hpa, team.url, **source))
    with pytest.raises(BadInput):
        team.propose()


def test_flux_says_where_the_manifests_are(team, plane, hpa):
    team.publish({"staging/hpa.yaml": HPA, "prod/hpa.yaml": HPA}, sources=[])
    metadata, source = hpa["metadata"], {"kind": "GitRepository", "name": "web"}
    plane.apply(
        {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": metadata}
        | {"spec": {"url": team.url, "ref": {"branch": "main"}}},
        {"apiVersion": f"{FLUX}/v1", "kind": "Kustomization", "metadata": metadata}
        | {"spec": {"path": "./prod", "sourceRef": source}},
    )
    plane.patch(hpa, {"metadata": {"labels": {f"{FLUX}/{key}": metadata[key] for key in ("name", "namespace")}}})
    assert [each.path for each in team.propose().fix.steps[0].files] == ["prod/hpa.yaml"]


def test_a_cluster_cant_send_us_to_another_repository_or_out_of_the_clone(team, plane, hpa, tmp_path):
    team.publish({"hpa.yaml": HPA})
    hand_to_argo(plane, hpa, application(hpa, "http://127.0.0.1:9/other/repo", path="."))
    assert not team.cluster.git.manages(team.cluster.world(), team.fix)
    hand_to_argo(plane, hpa, application(hpa, team.url, path=str(team.folder)))
    with pytest.raises(BadInput, match="outside"):
        team.propose()


def test_a_request_that_never_arrives_is_told_in_the_end(team):
    team.publish({"hpa.yaml": HPA})
    fix, now = team.propose().fix, team.clock()
    merge = Merge(fix.request.target, fix.steps[0].awaited, fix.effect)
    proof = Proof(channel="C1", thread_ts="1.0", until=now + timedelta(days=1), merge=merge)
    assert news_of(team.cluster, proof, merge, now) is None
    assert not news_of(team.cluster, proof, merge, proof.until).is_good


def test_the_doctor_names_a_wrong_token_and_a_missing_path(team, monkeypatch):
    team.publish({"hpa.yaml": HPA}, sources=[{"path": "chart"}])
    assert "failed" in [each.status for each in check_repository(team.repository)]
    monkeypatch.setenv("SCALEWHY_GIT_TOKEN", "wrong-token-0123")
    (result,) = check_repository(team.repository)
    assert (result.status, "wrong-token" in result.finding) == ("failed", False)
