"""A shallow clone of one branch. The token goes to git in its environment, and to no other address."""

import base64
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.sources.git import programs
from bot.sources.git.forges import Forge
from bot.sources.git.programs import Declined, ProgramFailed

_PASSED_ON = ("PATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "GIT_SSL_CAINFO")


@dataclass(frozen=True)
class Clone:
    forge: Forge
    folder: Path

    def git(self, *words: str, seconds: float = programs.SECONDS) -> str:
        token = self.forge.token
        user = "oauth2" if self.forge.repository.kind == "gitlab" else "x-access-token"
        basic = base64.b64encode(f"{user}:{token}".encode()).decode()
        settings = {
            "http.extraHeader": f"Authorization: Basic {basic}",
            "http.followRedirects": "false",
            "core.symlinks": "false",  # so that no file leads out of the clone
            "core.hooksPath": os.devnull,
            "user.name": "scalewhy",
            "user.email": "scalewhy@localhost",
        }
        variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": str(len(settings))}
        for at, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
        try:
            return programs.run("git", *words, folder=self.folder, variables=variables, seconds=seconds).strip()
        except ProgramFailed as error:
            told = str(error).replace(token, "[removed]").replace(basic, "[removed]")
            raise ProgramFailed(told, was_cut_off=error.was_cut_off) from None

    def inside(self, path: str) -> Path:
        found = (self.folder / path).resolve()
        if not found.is_relative_to(self.folder) or ".git" in found.relative_to(self.folder).parts:
            raise Declined(f"{path[:120]} is outside the repository.")
        return found

    def has_branch(self, name: str) -> bool:
        return bool(self.git("ls-remote", "--heads", "--", self.forge.clone_url, f"refs/heads/{name}"))


@contextmanager
def cloned(forge: Forge, branch: str) -> Iterator[Clone]:
    """An empty branch is the default one."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(forge, Path(folder).resolve())
        if branch and not clone.has_branch(branch):
            raise Declined(f"{branch[:120]} is no branch of {forge.repository.url}, so nothing can be merged into it.")
        clone.git(
            "clone",
            "--quiet",
            "--depth=1",
            "--no-tags",
            *[f"--branch={branch}"] * bool(branch),
            "--",
            forge.clone_url,
            ".",
        )
        yield clone
