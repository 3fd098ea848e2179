"""A real Gitea on loopback, with one user."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import requests

from tests.lab.processes import free_port, kill, sealed_environment, spawn, wait_for
from tests.lab.programs import path_with_git_programs

USER = "platform"
SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = warn
"""


def git(folder, *words):
    own = "-c", "user.name=lab", "-c", "user.email=lab@localhost", "-c", "commit.gpgsign=false"
    done = subprocess.run(["git", *own, *words], cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def commit(folder):
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Change")


class Gitea:
    def __enter__(self):
        self._folder, port = Path(tempfile.mkdtemp(prefix="scalewhy-gitea-")), free_port()
        self.url, self.http = f"http://127.0.0.1:{port}", requests.Session()
        self.http.trust_env = False
        (config := self._folder / "app.ini").write_text(SETTINGS.format(port=port, folder=self._folder))
        path = path_with_git_programs()
        environment = sealed_environment(HOME=self._folder, PATH=path, USER=os.environ.get("USER", "lab"))
        command = [shutil.which("gitea", path=path), f"--config={config}", f"--work-path={self._folder}"]

        def run(*words):
            return subprocess.run(
                [*command, *words], env=environment, capture_output=True, text=True, check=True
            ).stdout

        run("migrate")
        user = f"--username={USER}", "--email=platform@example.com", "--random-password", "--must-change-password=false"
        run("admin", "user", "create", *user)
        self.token = run("admin", "user", "generate-access-token", user[0], "--scopes=all", "--raw").split()[-1]
        self.http.headers["Authorization"] = f"token {self.token}"
        self._process = spawn(self._folder / "log", *command, "web", env=environment)
        try:
            wait_for(lambda: self.http.get(f"{self.url}/api/healthz", timeout=5).ok)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        kill(self._process)
        shutil.rmtree(self._folder, ignore_errors=True)

    def call(self, method, path, body=None):
        return self.http.request(method, f"{self.url}/api/v1{path}", json=body, timeout=30)

    def publish(self, folder):
        """Commits the folder to a new private repository. Gives its address, and its path in the API."""
        name = f"deploy-{uuid.uuid4().hex[:6]}"
        self.call("POST", "/user/repos", {"name": name, "private": True, "default_branch": "main"}).raise_for_status()
        url = f"{self.url}/{USER}/{name}.git"
        commit(folder)
        git(folder, "remote", "add", "origin", url.replace("://", f"://{USER}:{self.token}@"))
        git(folder, "push", "--quiet", "--set-upstream", "origin", "main")
        wait_for(lambda: not self.call("GET", f"/repos/{USER}/{name}").json()["empty"])
        return url, f"/repos/{USER}/{name}"
