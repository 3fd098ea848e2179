"""The pull request APIs of GitHub, GitLab and Gitea."""

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from bot.settings import Repository
from bot.sources import web
from bot.sources.web import CallFailed
from playbooks.model.steps import value_at

SECONDS, MOST_PAGES = 15, 20


class Forge:
    def __init__(self, repository: Repository) -> None:
        self.repository, self._kind = repository, repository.kind
        self.clone_url = repository.url.removesuffix(".git") + ".git"  # GitLab redirects any other
        scheme, _, host, *path = repository.url.removesuffix(".git").split("/")
        name = "/".join(path if self._kind == "gitlab" else path[-2:])
        home = "/".join([scheme, "", host, *([] if self._kind == "gitlab" else path[:-2])])
        github = f"{scheme}//api.github.com" if host == "github.com" else f"{home}/api/v3"
        api = (
            repository.api_url or {"github": github, "gitlab": f"{home}/api/v4", "gitea": f"{home}/api/v1"}[self._kind]
        )
        self._root = f"{api}/projects/{quote(name, safe='')}" if self._kind == "gitlab" else f"{api}/repos/{name}"
        self._requests, self._owner = "/merge_requests" if self._kind == "gitlab" else "/pulls", path[-2]

    @property
    def token(self) -> str:
        file, variable = self.repository.token_file, self.repository.token_env
        if token := web.token_in(file) if file else os.environ.get(variable, "").strip():
            return token
        raise CallFailed(f"{file} is empty" if file else f"{variable} isn't set")

    def may_push(self) -> bool:
        permissions = self._call("GET", "").get("permissions") or {}
        levels = (each.get("access_level", 0) for each in permissions.values() if isinstance(each, dict))
        return bool(permissions.get("push")) or max(levels, default=0) >= 30  # GitLab's Developer

    def open_request(self, branch: str, base: str, title: str, text: str) -> str:
        """Gives its link."""
        fields = {"head": branch, "base": base, "body": text}
        if self._kind == "gitlab":
            fields = {"source_branch": branch, "target_branch": base, "description": text}
        return self._link(self._call("POST", self._requests, fields | {"title": title}))

    def request_from(self, branch: str) -> str:
        """The link of the open one from this branch, if there is one. Gitea can't filter by branch."""
        query = {
            "github": {"state": "open", "head": f"{self._owner}:{branch}"},
            "gitlab": {"state": "opened", "source_branch": branch},
            "gitea": {"state": "open", "limit": "50"},
        }[self._kind]
        for page in range(1, MOST_PAGES + 1):
            if not (found := self._call("GET", f"{self._requests}?{urlencode(query | {'page': str(page)})}")):
                break
            if own := [
                each for each in found if branch in (each.get("source_branch"), value_at(each, ("head", "ref")))
            ]:
                return self._link(own[0])
        return ""

    def _link(self, request: Mapping[str, Any]) -> str:
        """Made from our own address, so that no reply can put another into Slack."""
        part = {"github": "pull", "gitlab": "-/merge_requests", "gitea": "pulls"}[self._kind]
        return (
            f"{self.repository.url.removesuffix('.git')}/{part}/{int(request.get('iid') or request.get('number') or 0)}"
        )

    def _call(self, method: str, path: str, body: object = None) -> Any:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json",
        }
        try:
            return json.loads(
                web.call(method, self._root + path, headers, json.dumps(body).encode() if body else None, SECONDS)
            )
        except CallFailed as error:
            raise CallFailed(str(error).replace(self.token, "[removed]"), error.status) from None
        except ValueError:
            raise CallFailed(f"its answer is not that of {self._kind}'s API") from None
