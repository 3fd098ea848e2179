"""Turns what a rule found into a finding: the words of its template, and a fix for each of its edits."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from playbooks import wording
from playbooks.fixes.build import build, build_for
from playbooks.model import Ref
from playbooks.model.fix import Edit, Fix, FixRequest, Refusal
from playbooks.model.report import Finding, Role, Wants
from playbooks.rules.declaration import Check, Found
from playbooks.views.group.view import GroupView
from playbooks.views.karpenter.launches import ClaimView, PoolView
from playbooks.views.launch.pod import PodView
from playbooks.views.manifest import Manifest
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView
from playbooks.wording import AwsCommand

# Plain text: each front escapes for its own medium.
_TEMPLATES = Environment(loader=PackageLoader("playbooks", "rules"), undefined=StrictUndefined, auto_reload=False)
_FILTERS = ("replicas", "plural", "names", "span", "moment", "number", "quoted")
_TEMPLATES.filters.update({name: getattr(wording, name) for name in _FILTERS})

Base = WorkloadView | NodeView | GroupView | PodView | PoolView | ClaimView | Manifest


def finding(check: Check, view: Any, found: Found) -> Finding:
    """A template has the blocks `headline`, `summary` and perhaps `advice`."""
    # A view of one part, such as a metric or a launch, has the view of the whole as its `view`.
    base: Base = found.about or getattr(view, "view", view)
    world, code, role = base.world, check.rule.code, found.role
    facts = {"group": base.group.name} | found.facts if isinstance(base, GroupView) else found.facts
    common = {"code": code, "now": world.now, "ends_at": found.ends_at, "role": role.name.lower()}
    template = _TEMPLATES.get_template(check.template)
    context = template.new_context(_variables(base) | common | {"is_from_files": world.is_partial} | facts)
    text = {name: " ".join("".join(block(context)).split()) for name, block in template.blocks.items()}
    built = [_built(base, edit) for edit in found.edits if edit and role is not Role.NOTE]
    reasons = (
        each.reason + ("" if each.ends_in_edit else ".")
        for each in built
        if isinstance(each, Refusal) and each.is_advice
    )
    return Finding(
        code,
        found.subject or _subject(base, code),
        role,
        text["headline"],
        text["summary"],
        facts,
        tuple(each for each in built if isinstance(each, Fix)),
        tuple(dict.fromkeys(filter(None, [text.get("advice", ""), *reasons]))),
        tuple(wording.aimed(each, world.place.context, _region(base, each)) for each in found.commands),
        found.ends_at,
        found.wants or _wants(base, code),
    )


def _wants(base: Base, code: str) -> Wants:
    is_short = base.group.surplus < 0 if isinstance(base, GroupView) else isinstance(base, PodView)
    return Wants.MORE if is_short or code.startswith("launch.") else Wants.FEWER


def _variables(base: Base) -> dict[str, Any]:
    """What a template sees besides its facts."""
    match base:
        case WorkloadView():
            return {"name": base.target.path, "count": base.replicas}
        case GroupView():
            return {"name": base.group.name, "capacity": base.group.capacity, "desired": base.group.desired_capacity}
    return {"name": base.ref.path, "is_pod": isinstance(base, PodView)}


def _subject(base: Base, code: str) -> Ref:
    if not isinstance(base, WorkloadView):
        return base.ref
    family = code.partition(".")[0]
    if family == "keda" and base.scaled_object:
        return base.world.ref(base.scaled_object)
    return base.scaler_ref if family == "hpa" else base.workload_ref


def _built(base: Base, edit: Edit | FixRequest | Fix | Refusal) -> Fix | Refusal:
    if isinstance(edit, FixRequest):
        return build(base.world, edit)
    if not isinstance(edit, Edit):
        return edit
    if isinstance(base, WorkloadView | NodeView | GroupView):
        return build_for(base, edit)
    return build(base.world, FixRequest(base.ref, edit))


def _region(base: Base, command: str) -> str:
    """A node's group is read only for a command that needs its region."""
    group = base.group if isinstance(base, NodeView) and isinstance(command, AwsCommand) else base
    return group.group.region if isinstance(group, GroupView) else ""
