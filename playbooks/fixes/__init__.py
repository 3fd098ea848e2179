"""Fixes: one module for each kind under kinds/, and what the kinds share. A kind imports its vocabulary from here."""

from playbooks.fixes.declaration import AnyTarget, Draft, FixKind, Refused, StoredEdit, Undoable, builds
from playbooks.model.fix import Effect
from playbooks.model.permission import AwsAction, may

__all__ = [
    "AnyTarget",
    "AwsAction",
    "Draft",
    "Effect",
    "FixKind",
    "Refused",
    "StoredEdit",
    "Undoable",
    "builds",
    "may",
]
