"""From a fix to the pull request that makes it. Only the addresses in the settings are ever contacted."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product, starmap
from typing import Any

from bot.errors import Unreachable
from bot.settings import Repository
from bot.sources.cluster.api import KubernetesApi
from bot.sources.cluster.deployments import Inline, Provenance, provenance_of
from bot.sources.git import yaml_edit
from bot.sources.git.charts import Values
from bot.sources.git.clones import Clone, cloned
from bot.sources.git.editing import edits_for, patches_of, source_in
from bot.sources.git.forges import Forge
from bot.sources.git.programs import Declined
from bot.sources.git.sources import loaded, read, yaml_files
from bot.sources.web import CallFailed
from playbooks.model.fix import Fix, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.steps import FileChange, OpenPullRequest, Patch
from playbooks.model.world import World
from playbooks.views.workload.deployers import editable, release_names


class Repositories:
    def __init__(self, settings: Sequence[Repository], api: Callable[[], KubernetesApi]) -> None:
        self._settings, self._api = settings, api

    def forge(self, url: str) -> Forge | None:
        return next((Forge(each) for each in self._settings if _identity(each.url) == _identity(url)), None)

    def manages(self, world: World, fix: Fix) -> bool:
        """Where that can't be read, the button is offered, and pressing it tells why."""
        try:
            ref = patches_of(fix)[0].ref
            return world.derived(("in Git", ref), lambda: self._place_of(world, ref) is not None)
        except Declined:
            return False
        except Unreachable:
            return bool(fix.reverted_by)

    def pull_request_for(self, world: World, fix: Fix) -> OpenPullRequest | Refusal:
        try:
            return self._pull_request(world, patches_of(fix))
        except (Declined, CallFailed) as refusal:
            return Refusal(str(refusal))

    def _pull_request(self, world: World, patches: Sequence[Patch]) -> OpenPullRequest:
        ref = patches[0].ref
        if (place := self._place_of(world, ref)) is None:
            raise Declined(f"The source of {ref} is in no repository of the settings.")
        forge, source = place
        if source.obstacle:
            raise Declined(f"No pull request can change {ref}: {source.obstacle}.")
        with cloned(forge, source.revision) as clone:
            value_files = (
                each for each in map(clone.inside, source.values) if each.exists() or not source.may_lack_values
            )
            layers = [*map(Values, value_files), *_inline(clone, source.inline)]
            releases = [*filter(None, [source.release]), *release_names(world, ref)]
            rendering = source_in(clone.inside(source.path), ref, layers, releases, clone.folder, source.parameters)
            edits = {each.file.relative_to(clone.folder).as_posix(): each for each in edits_for(rendering, patches)}
            files = tuple(FileChange(name, digest_of(e.before.encode()), e.diff(name, 0)) for name, e in edits.items())
            base = clone.git("branch", "--show-current")
            branch = f"scalewhy/{ref.name[:40].strip('.')}-{digest_of(repr((base, files)).encode())[:8]}"
            if clone.has_branch(branch):
                link = forge.request_from(branch)
                raise Declined(
                    f"That pull request is open already: {link}"
                    if link
                    else f"The branch {branch} exists: delete it first."
                )
        return OpenPullRequest(ref, forge.repository.url, base, branch, files, tuple(patches))

    def _place_of(self, world: World, ref: Ref) -> tuple[Forge, Provenance] | None:
        if (resource := editable(world, ref)) is None:
            return None
        configured = self._configured(ref, release_names(world, ref))
        try:
            found = provenance_of(self._api(), resource) or configured
        except Unreachable:
            if configured is None:
                raise
            found = configured
        forge = self.forge(found.url) if found else None
        return (forge, found) if forge and found else None

    def _configured(self, ref: Ref, releases: Sequence[str]) -> Provenance | None:
        for repository, each in ((own, source) for own in self._settings for source in own.sources):
            limits = (each.clusters, [ref.cluster]), (each.namespaces, [ref.namespace]), (each.releases, releases)
            if all(not patterns or any(starmap(fnmatchcase, product(names, patterns))) for patterns, names in limits):
                return Provenance(repository.url, each.branch, each.path, each.values)
        return None


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _identity(url: str) -> tuple[str, str]:
    """The same for a repository's HTTPS and SSH addresses."""
    found = re.fullmatch(r"(?:\w+://)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=/))?[:/]+(.*?)(?:\.git)?/*", url.strip().lower())
    return (found[1], found[2]) if found else ("", url)


def _inline(clone: Clone, inline: Inline | None) -> list[Values]:
    """They can be edited where the repository has the object that holds them."""
    if inline is None:
        return []
    values: Any = (
        next(iter(loaded(inline.values, "the inline values")), {}) if isinstance(inline.values, str) else inline.values
    )
    found = []
    for file in (each for each in yaml_files(clone.folder) if inline.kind.encode() in each.read_bytes()):
        with suppress(yaml_edit.NotEditable, Declined):
            for number, start, node in yaml_edit.objects(read(file)):
                names = yaml_edit.text_at(node, ("kind",)), yaml_edit.text_at(node, ("metadata", "name"))
                layer = Values(file, number, (*start, *inline.path))
                found += [layer] if names == (inline.kind, inline.name) and layer.loaded({}) == values else []
    return found if len(found) == 1 else [Values(None, fixed=values)]
