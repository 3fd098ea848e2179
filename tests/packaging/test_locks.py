"""The image is built from the very versions that the tests run on. `make lock` mends a failure here."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
RUNTIME, DEV = PROJECT["project"]["dependencies"], PROJECT["project"]["optional-dependencies"]["dev"]
DECLARED = {
    "requirements.txt": RUNTIME,
    "requirements-build.txt": PROJECT["build-system"]["requires"],
    "requirements-dev.txt": RUNTIME + DEV,
}


def entries(lock: str) -> list[str]:
    return re.sub(r"\\\n", "", (ROOT / lock).read_text()).splitlines()


def pins(lock: str) -> dict[tuple[str, str], set[str]]:
    """The hashes of each name and version."""
    pinned = (re.match(r"([\w.-]+)==(\S+)(.*)", entry) for entry in entries(lock))
    return {(each[1], each[2]): set(re.findall(r"--hash=(\S+)", each[3])) for each in pinned if each}


def needed_at_run_time() -> set[str]:
    """Follows the "via" comments of the development lock from the declared dependencies."""
    blocks = re.split(r"\n(?=\w)", "\n".join(entries("requirements-dev.txt")))
    users = [(block.partition("==")[0], set(block.partition("# via")[2].split())) for block in blocks]
    needed: set[str] = {canonicalize_name(Requirement(each).name) for each in RUNTIME}
    while more := {name for name, via in users if via & needed} - needed:
        needed |= more
    return needed


@pytest.mark.parametrize("lock", DECLARED)
def test_a_lock_satisfies_what_is_declared(lock):
    pinned = pins(lock)
    for wanted in map(Requirement, DECLARED[lock]):
        versions = [version for name, version in pinned if name == canonicalize_name(wanted.name)]
        assert versions and all(version in wanted.specifier for version in versions), wanted


@pytest.mark.parametrize("lock", DECLARED)
def test_a_lock_holds_only_hashed_pins_and_names_no_registry(lock):
    assert [each for each in entries(lock) if not re.match(r"\s*#|[\w.-]+==.* --hash=sha256:", each)] == []
    assert "://" not in (ROOT / lock).read_text()


@pytest.mark.parametrize("lock", ["requirements.txt", "requirements-build.txt"])
def test_the_locks_of_the_image_agree_with_the_one_under_test(lock):
    tested = pins("requirements-dev.txt")
    assert [pin for pin, hashes in pins(lock).items() if tested.get(pin) != hashes] == []


def test_the_runtime_lock_has_all_that_runs_and_no_more():
    assert {name for name, _ in pins("requirements.txt")} == needed_at_run_time()
