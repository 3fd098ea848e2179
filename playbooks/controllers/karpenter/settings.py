"""The settings of Karpenter's own that change its decisions."""

from dataclasses import dataclass

from playbooks.controllers.cluster_autoscaler import Version

OLDEST = (1, 0)


@dataclass(frozen=True)
class Settings:
    """With their defaults. An unknown version is taken for a recent one."""

    version: Version | None = None
    swaps_spot: bool | None = None  # the gate SpotToSpotConsolidation; None where it wasn't read
    ignores_preferences: bool = False
    ignores_device_claims: bool = True
    keeps_buffers: bool = False  # the gate CapacityBuffer

    def is_from(self, *release: int) -> bool:
        return self.version is None or self.version >= release

    @property
    def refuses_device_claims(self) -> bool:
        return self.ignores_device_claims and self.is_from(1, 7)
