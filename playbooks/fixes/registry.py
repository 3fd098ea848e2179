"""Every kind of fix, and the builder of every edit."""

from functools import reduce
from operator import or_
from typing import Any

import msgspec

from playbooks.fixes import kinds, removal
from playbooks.fixes.declaration import DECLARED_BUILDERS, DECLARED_KINDS
from playbooks.fixes.kinds.undo import Undo
from playbooks.model import World
from playbooks.model.fix import Edit, Fix, Removal
from playbooks.model.modules import load_all

load_all(kinds)
FIX_KINDS = dict(sorted(DECLARED_KINDS.items()))
BUILDERS = DECLARED_BUILDERS
_ANY_EDIT = reduce(or_, BUILDERS)


def decode_edit(wanted: type, stored: object) -> Any:
    """msgspec's hook for the edit of a stored request, whose tag tells its class."""
    if wanted is not Edit:
        raise NotImplementedError(wanted)
    return msgspec.convert(stored, _ANY_EDIT, dec_hook=decode_edit)


def removal_by(world: World, fix: Fix) -> Removal:
    """An undo only puts settings back, which may lower a count but ends no instance."""
    count = removal.pods if isinstance(fix.request.edit, Undo) else FIX_KINDS[fix.kind].removes
    return count(world, fix)
