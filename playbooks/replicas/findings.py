"""A rule's facts, put into the words of its template and given their fixes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from playbooks import wording
from playbooks.fixes.build import build_in
from playbooks.model.edits import Edit
from playbooks.model.fix import Fix, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.situation.situation import Situation

# Plain text: each front escapes for its own medium.
_TEMPLATES = Environment(loader=PackageLoader("playbooks", "replicas"), undefined=StrictUndefined, auto_reload=False)
_TEMPLATES.filters.update(
    replicas=wording.replicas, plural=wording.plural, names=wording.names, span=wording.span, moment=wording.moment
)


def finding(
    situation: Situation,
    code: str,
    role: Role,
    facts: dict[str, Any],
    *,
    subject: Ref | None = None,
    edits: Iterable[Edit | None] = (),
    commands: Iterable[str] = (),
    ends_at: datetime | None = None,
) -> Finding:
    """The template for `a.b-c` is a/b_c.j2, with the blocks `headline`, `summary` and perhaps `advice`."""
    template = _TEMPLATES.get_template(code.replace(".", "/").replace("-", "_") + ".j2")
    context = template.new_context(
        {
            "name": f"{situation.target.namespace}/{situation.target.name}",
            "count": situation.replicas,
            "now": situation.world.now,
            "ends_at": ends_at,
            "role": role.name.lower(),
            "is_from_files": situation.world.is_partial,
            **facts,
        }
    )
    text = {name: " ".join("".join(block(context)).split()) for name, block in template.blocks.items()}
    built = [build_in(situation, edit) for edit in edits if edit]
    advice = [text.get("advice", ""), *(each.reason for each in built if isinstance(each, Refusal) and each.is_advice)]
    return Finding(
        code,
        subject or default_subject(situation, code),
        role,
        text["headline"],
        text["summary"],
        facts,
        tuple(each for each in built if isinstance(each, Fix)),
        tuple(dict.fromkeys(filter(None, advice))),
        tuple(commands),
        ends_at,
    )


def default_subject(situation: Situation, code: str) -> Ref:
    family = code.partition(".")[0]
    owner = {"hpa": situation.hpa or situation.scaled_object, "keda": situation.scaled_object}.get(family)
    return situation.world.ref(owner) if owner else situation.workload_ref
