"""Loads the modules of a folder, so that adding a rule or a kind of fix edits no list."""

import pkgutil
from importlib import import_module
from types import ModuleType


def load_all(package: ModuleType) -> None:
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
