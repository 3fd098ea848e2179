"""A fix as the lines of YAML that it changes, for someone who will make the edit in Git."""

import difflib
from typing import Any

from playbooks.model.fix import Fix
from playbooks.model.steps import Change, Patch, nested


def yaml_diff(fix: Fix) -> list[str]:
    """Empty unless a deployer would revert the fix."""
    patches = [step for step in fix.steps if isinstance(step, Patch) and fix.reverted_by]
    return [line for patch in patches for each in patch.changes if each.before != each.after for line in _diff(each)]


def _diff(change: Change) -> list[str]:
    sides = [_lines(change, *pair) for pair in ((change.before, change.after), (change.after, change.before))]
    # A side without the field still has the keys that lead to it.
    leading = max(sides, key=len)[: sum(isinstance(key, str) for key in change.path[:-1])]
    before, after = (each or leading for each in sides)
    return list(difflib.unified_diff(before, after, n=len(before), lineterm=""))[3:]


def _lines(change: Change, value: Any, other: Any) -> list[str]:
    import yaml  # slow to import

    if value is None:
        return []
    document = nested(change.path, _changed(value, other))
    return [line.removesuffix(" {}").removesuffix(" []") for line in yaml.safe_dump(document).splitlines()]


def _changed(value: Any, other: Any) -> Any:
    """Names stay, since they tell which item of a list is meant."""
    if isinstance(value, dict) and isinstance(other, dict):
        return {key: _changed(e, other.get(key)) for key, e in value.items() if e != other.get(key) or key == "name"}
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return [_changed(own, its) for own, its in zip(value, other, strict=True) if own != its]
    is_list = isinstance(value, list) and isinstance(other, list)
    return [each for each in value if each not in other] if is_list else value
