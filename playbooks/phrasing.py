"""A rule's facts, put into the words of its template."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from playbooks import wording
from playbooks.model.fix import Fix, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.model.world import World

# Plain text: each front escapes for its own medium.
_TEMPLATES = Environment(loader=PackageLoader("playbooks", ""), undefined=StrictUndefined, auto_reload=False)
_FILTERS = (
    wording.replicas,
    wording.plural,
    wording.names,
    wording.span,
    wording.moment,
    wording.number,
    wording.quoted,
)
_TEMPLATES.filters.update({each.__name__: each for each in _FILTERS})
_FOLDERS = {
    "hpa": "replicas/hpa",
    "keda": "replicas/keda",
    "workload": "replicas/workload",
    "pods": "replicas/pods",
    "asg": "groups",
    "node": "nodes",
}


def template_of(code: str) -> str:
    family, _, cause = code.partition(".")
    return f"{_FOLDERS.get(family, family)}/{cause.replace('-', '_')}.j2"


def phrase(
    world: World,
    code: str,
    subject: Ref,
    role: Role,
    facts: dict[str, Any],
    setting: dict[str, Any],
    built: Sequence[Fix | Refusal] = (),
    commands: Iterable[str] = (),
    ends_at: datetime | None = None,
    template: str = "",
    region: str = "",
) -> Finding:
    """A template has the blocks `headline`, `summary` and perhaps `advice`. It sees `setting` besides the facts."""
    words = _TEMPLATES.get_template(template or template_of(code))
    common = {"now": world.now, "ends_at": ends_at, "role": role.name.lower(), "is_from_files": world.is_partial}
    context = words.new_context(setting | common | facts)
    text = {name: " ".join("".join(block(context)).split()) for name, block in words.blocks.items()}
    reasons = (each.reason for each in built if isinstance(each, Refusal) and each.is_advice)
    advice = tuple(dict.fromkeys(filter(None, [text.get("advice", ""), *map(_as_sentence, reasons)])))
    fixes = tuple(each for each in built if isinstance(each, Fix))
    aimed = tuple(wording.aimed(each, world.place.context, region) for each in commands)
    return Finding(code, subject, role, text["headline"], text["summary"], facts, fixes, advice, aimed, ends_at)


def _as_sentence(reason: str) -> str:
    """One that ends in an edit gets no full stop, which might be copied with it."""
    return reason if "→" in reason or "spec." in reason else f"{reason}."
