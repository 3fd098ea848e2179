from collections.abc import Iterator

from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.launch.pod import PodView


@rule("launch.unmanaged", applies_to=scopes.POD_NEARLY_FITTING, rank=Rank.NO_ROOM_TO_GROW)
def unmanaged(view: PodView) -> Iterator[Found]:
    """A pending pod fits a group that the autoscaler doesn't manage."""
    if view.fitting_groups and view.autoscaler:
        group = view.fitting_groups[0]
        missing = {key: value or "true" for key, value in view.autoscaler.missing_tags(group.group).items()}
        edits = [TagGroup(tuple(missing.items()))] if missing else []
        yield Found(Role.HOLDS, {"pod": view.pod.path, "missing": list(missing)}, edits=edits, about=group)
