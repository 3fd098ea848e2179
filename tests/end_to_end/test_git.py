"""From the button to a pull request in Gitea, and through Helm to the real HPA."""

import yaml

from tests import manifests as m
from tests.lab.bot_process import APPROVER, Bot
from tests.lab.chart import helm
from tests.lab.gitea import git
from tests.lab.incidents import reasons, settle
from tests.lab.processes import wait_for
from tests.sources import CHART, DEPLOYMENT, HPA, lay_out, under


def test_a_merged_pull_request_shrinks_the_hpa_and_its_thread_says_so(
    plane, namespace, slack, redis_server, bot_kubeconfig, gitea, renderers, tmp_path, clock, say, press
):
    lines = CHART["templates/hpa.yaml"].splitlines()
    lines[9:13] = ["{{- if .Values.scaling.full }}", *lines[9:13], "{{- end }}"]
    quick = {"templates/hpa.yaml": "\n".join([*lines, "    behavior: {scaleDown: {stabilizationWindowSeconds: 0}}"])}
    repo = lay_out(tmp_path / "repo", under("chart", CHART | quick) | {"prod.yaml": "# Production.\nport: 81\n"})
    url, path = gitea.publish(repo)
    web, hpa = (yaml.safe_load(each) | {"metadata": m.metadata("web", namespace)} for each in (DEPLOYMENT, HPA))

    def deploy():
        words = "web", repo / "chart", "-n", namespace, "-f", repo / "prod.yaml", "--disable-openapi-validation"
        helm("upgrade", "--install", *words, plane=plane)

    plane.metrics.usage[namespace] = lambda *_: {"cpu": "14m", "memory": "157Mi"}
    deploy()
    wait_for(lambda: plane.replicas(web) == 2)
    plane.patch(web, {"spec": {"replicas": 3}})
    settle(plane, web)
    wait_for(lambda: "ValidMetricFound" in reasons(plane, hpa))
    repository = {"url": url, "forge": "gitea", "sources": [{"path": "chart", "values": ["prod.yaml"]}]}
    settings = {"clock": clock, "repositories": [repository], "variables": {"SCALEWHY_GIT_TOKEN": gitea.token}}
    with Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, **settings) as bot:
        answer = say(f"web -n {namespace}")
        assert answer.fix_buttons[0]["action_id"].startswith("fix:git.pull-request")
        card = press(answer, "fix:git.pull-request")
        assert "+scaling:" in card.content, card.content
        slack.click(card, "approve", APPROVER)
        assert slack.message_with(f"{url.removesuffix('.git')}/pulls/1")
        wait_for(lambda: gitea.call("POST", f"{path}/pulls/1/merge", {"Do": "squash"}).ok)
        assert plane.replicas(web) == 3
        git(repo, "pull", "--quiet")
        deploy()
        wait_for(lambda: plane.replicas(web) == 2)
        for news in ("has reached the cluster", "Merged, and verified"):
            clock.advance(seconds=31)
            assert slack.message_with(news).thread_ts == answer.ts
    assert plane.writes_by_scalewhy(namespace) == []
    told = bot.log.read_text() + " ".join(each.content for each in slack.messages)
    assert ("Traceback" in told, gitea.token in told) == (False, False)
