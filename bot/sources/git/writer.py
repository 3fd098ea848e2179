"""The only code that writes to a repository."""

from collections.abc import Callable
from contextlib import suppress

from bot.errors import Unreachable
from bot.sources.git.clones import Clone, cloned
from bot.sources.git.forges import Forge
from bot.sources.git.programs import Declined, ProgramFailed
from bot.sources.git.repositories import Repositories, digest_of
from bot.sources.web import CallFailed
from bot.sources.writes import WriteInDoubt, WriteOvertaken, WriteRefused
from playbooks.model.steps import OpenPullRequest

PUSH_SECONDS = 30


def send(
    git: Repositories | None, step: OpenPullRequest, title: str, description: str, before_send: Callable[[], None]
) -> str:
    """Gives the pull request's link. If that is refused, the branch is taken away again."""
    try:
        with cloned(_forge(git, step), step.base) as clone:
            _commit(clone, step, title)
            before_send()
            _push(clone, step)
            return _open(clone, step, title, description)
    except (Declined, CallFailed) as error:
        raise WriteRefused(str(error)) from None


def link_of(git: Repositories | None, step: OpenPullRequest) -> str:
    try:
        return _forge(git, step).request_from(step.branch)
    except CallFailed as error:
        raise Unreachable(f"{step.repository} can't be asked: {error}") from None


def _forge(git: Repositories | None, step: OpenPullRequest) -> Forge:
    if forge := git and git.forge(step.repository):
        return forge
    raise Declined(f"{step.repository} is no longer in the settings.")


def _commit(clone: Clone, step: OpenPullRequest, title: str) -> None:
    for each in step.files:
        if not (file := clone.inside(each.path)).is_file() or digest_of(file.read_bytes()) != each.digest:
            raise WriteOvertaken(f"{each.path} has been changed meanwhile")
        (diff := clone.folder / ".git" / "scalewhy.diff").write_bytes(each.diff.encode())
        clone.git("apply", "--unidiff-zero", "--whitespace=nowarn", str(diff))
    clone.git("commit", "--quiet", "--all", f"--message={title}")


def _push(clone: Clone, step: OpenPullRequest) -> None:
    """The empty lease makes the server refuse a branch that exists."""
    branch = f"refs/heads/{step.branch}"
    try:
        clone.git("push", "--quiet", f"--force-with-lease={branch}:", "origin", f"HEAD:{branch}", seconds=PUSH_SECONDS)
    except ProgramFailed as error:
        with suppress(ProgramFailed):
            if not error.was_cut_off and clone.git("rev-parse", "HEAD") not in clone.git("ls-remote", "origin", branch):
                raise WriteRefused(f"the push was refused. {error}") from None
        raise WriteInDoubt(f"the branch {step.branch} may have been pushed. {error}") from None


def _open(clone: Clone, step: OpenPullRequest, title: str, description: str) -> str:
    try:
        return clone.forge.open_request(step.branch, step.base, title, description)
    except CallFailed as error:
        if not 400 <= error.status < 500:
            raise WriteInDoubt(f"the branch {step.branch} was pushed, and its pull request got {error}") from None
        try:
            clone.git("push", "--quiet", "origin", f":refs/heads/{step.branch}", seconds=PUSH_SECONDS)
        except ProgramFailed:
            raise WriteInDoubt(
                f"the pull request was refused ({error}), and the branch {step.branch} is left"
            ) from None
        raise WriteRefused(f"the pull request was refused ({error}), so its branch was deleted again") from None
