"""The findings that need no live state, for manifests that have yet to ship."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from playbooks.digest.mutes import INTENDED, reason_in
from playbooks.judge.running import run
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding
from playbooks.model.world import World
from playbooks.rules import scopes
from playbooks.views.manifest import Manifest


def lint(world: World, documents: Iterable[Mapping[str, Any]]) -> list[Finding]:
    """Each document has a kind, a name and, where it takes one, a namespace."""
    by_namespace: dict[str, list[Manifest]] = defaultdict(list)
    for document in documents:
        ref = Ref(
            world.cluster, document["kind"], document["metadata"].get("namespace", ""), document["metadata"]["name"]
        )
        by_namespace[ref.namespace].append(Manifest(world, ref, document, by_namespace[ref.namespace]))
    found = (
        finding
        for manifest in chain.from_iterable(by_namespace.values())
        for finding in run(scopes.MANIFEST, manifest)
        if not _is_intended(manifest, finding)
    )
    return list({(each.code, each.subject, each.summary): each for each in found}.values())


def _is_intended(manifest: Manifest, finding: Finding) -> bool:
    """By a mark on the object itself, on its autoscaler, or on that one's workload."""
    scaled = manifest.scaling.workload_ref if manifest.scaling else None
    related = [
        manifest,
        *manifest.scalers,
        *(each for each in manifest.others if each.ref in (scaled, finding.subject)),
    ]
    marks = (each.at("metadata", "annotations", INTENDED) for each in related)
    return any(reason_in(str(mark), finding.code) is not None for mark in marks if mark is not None)
