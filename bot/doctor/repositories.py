"""Whether a repository can be read and pushed to, and whether the programs that render it are there."""

import shutil
from collections.abc import Iterator

from bot.doctor.results import Result, failed, ok, warning
from bot.settings import Repository
from bot.sources.git.clones import cloned
from bot.sources.git.forges import Forge
from bot.sources.git.programs import Declined
from bot.sources.web import CallFailed


def check_repository(repository: Repository) -> Iterator[Result]:
    forge, remedy = Forge(repository), "Check its url, forge and token in the settings."
    try:
        if not forge.may_push():
            yield failed("The token may not push to it.", "Let the token push branches and open pull requests.")
        for branch in dict.fromkeys(each.branch for each in repository.sources) or [""]:
            with cloned(forge, branch) as clone:
                named = (path for e in repository.sources if e.branch == branch for path in (e.path, *e.values))
                missing = [path for path in named if not clone.inside(path).exists()]
            yield from (failed(f"It has no {path}.", "Mend its sources in the settings.") for path in missing)
        yield ok("It can be cloned.")
    except (CallFailed, Declined) as error:
        yield failed(f"It can't be read: {str(error).removesuffix('.')}.", remedy)
    for program, sources in (("helm", "charts"), ("kustomize", "overlays")):
        if not shutil.which(program):
            yield warning(f"{program} isn't on the PATH, so {sources} can't be rendered.", "The image has it.")
