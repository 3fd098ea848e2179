"""Changing one of Cluster Autoscaler's settings where it is in force."""

from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.views.autoscaler.options import Option


def option_edit(option: Option, value: str) -> SetFlag | TagGroup:
    return TagGroup(((option.tag, value),)) if option.tag else SetFlag(option.flag, value)
