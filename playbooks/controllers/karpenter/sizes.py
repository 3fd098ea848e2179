"""What an EC2 instance type's name, and a NodePool's requirements, tell of a node's size."""

import math
import re
from collections.abc import Mapping, Sequence

from playbooks.model.cluster import is_gpu
from playbooks.model.karpenter import INSTANCE_TYPE, NodePool
from playbooks.model.quantity import MEBIBYTE

PREFIXES = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")
MOST_CPUS = 2000
_SIZE = re.compile(r"[\w-]+\.(?:(large)|(\d{0,3})xlarge)")
_MOST_GIBIBYTES_A_CPU = {"c": 3, "m": 4, "t": 4, "r": 8}  # by a family's first letter. None of these has a GPU.


def cpus_of(instance_type: str) -> int | None:
    found = _SIZE.fullmatch(instance_type)
    if found is None:
        return None
    return 2 if found[1] else 4 * int(found[2] or 1)


def family_of(instance_type: str) -> str:
    return instance_type.partition(".")[0]


def usual_pod_limit(cpus: int) -> int:
    """By default a node takes as many pods as its network interfaces have addresses."""
    return next(pods for most, pods in ((2, 29), (8, 58), (48, 234), (math.inf, 737)) if cpus <= most)


def listed_types(pool: NodePool) -> Sequence[str] | None:
    return _listed(pool, INSTANCE_TYPE)


def listed_families(pool: NodePool) -> set[str] | None:
    if types := listed_types(pool):
        return set(map(family_of, types))
    families = _listed(pool, *(f"{prefix}family" for prefix in PREFIXES))
    return set(families) if families else None


def cpu_range(pool: NodePool) -> tuple[int, int]:
    """The fewest and the most vCPUs that a node of this pool can have."""
    keys = [f"{prefix}cpu" for prefix in PREFIXES]
    limits = [each for each in pool.spec.template.spec.requirements if each.key in keys]
    listed = [cpus_of(each) or 0 for each in listed_types(pool) or ()]
    if not limits and not (listed and all(listed)):
        return 1, MOST_CPUS
    counts = listed if listed and all(listed) else range(1, MOST_CPUS + 1)
    allowed = [count for count in counts if all(each.matches({each.key: str(count)}) for each in limits)]
    return min(allowed, default=1), max(allowed, default=0)


def short_of(pool: NodePool, requests: Mapping[str, int]) -> str:
    """A resource of which even the pool's largest node surely has too little."""
    most_cpus, ratios = cpu_range(pool)[1], [_MOST_GIBIBYTES_A_CPU.get(e[:1]) for e in listed_families(pool) or ()]
    if requests.get("cpu", 0) >= most_cpus * 1000:
        return "cpu"
    if not ratios or None in ratios:
        return ""
    if requests.get("memory", 0) >= most_cpus * max(filter(None, ratios)) * 1024 * MEBIBYTE:
        return "memory"
    return next((name for name, asked in requests.items() if asked and is_gpu(name)), "")


def _listed(pool: NodePool, *keys: str) -> Sequence[str] | None:
    requirements = pool.spec.template.spec.requirements
    return next((each.values for each in requirements if each.key in keys and each.operator == "In"), None)
