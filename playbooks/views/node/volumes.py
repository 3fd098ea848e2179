"""The volumes of pods, as the scheduler's checks need them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from playbooks.controllers.scheduler.volumes import Mount
from playbooks.model import Pod, Unread, World
from playbooks.model.unread import Gap


@dataclass(frozen=True)
class Volumes:
    world: World
    ignores_local: bool = False  # as Karpenter does, which takes a new node's disk to be as good as the old one's

    def mounts(self, pod: Pod) -> list[Mount]:
        mounts = (each for each in self._reads(pod) if isinstance(each, Mount))
        return [each for each in mounts if not (each.is_local and self.ignores_local)]

    def attach_limit(self, node: str, driver: str) -> int | None:
        return self.world.attach_limit(node, driver)

    def gap(self, pods: Sequence[Pod]) -> Unread | None:
        """A volume that can't be read may tie its pod to a zone."""
        return next((each for pod in pods for each in self._reads(pod) if isinstance(each, Unread)), None)

    def _reads(self, pod: Pod) -> Iterator[Mount | Unread]:
        for name in pod.claim_names:
            yield self.world.once(f"mount {pod.namespace}/{name}", partial(self._mount, pod.namespace, name))

    def _mount(self, namespace: str, name: str) -> Mount | Unread:
        claim = self.world.volume_claim(namespace, name)
        if claim is None or isinstance(claim, Unread):
            return claim or Mount(name, fault=f"its volume claim {name} doesn't exist")
        if claim.status.phase == "Lost":
            return Mount(name, fault=f"its volume claim {name} has lost its volume")
        if claim.metadata.deletion_timestamp:
            return Mount(name, fault=f"its volume claim {name} is being deleted")
        if not claim.spec.volume_name:
            storage = self.world.storage_class(claim.spec.storage_class_name) if claim.spec.storage_class_name else None
            return Mount.unbound(name, storage) if storage else Mount(name)
        volume = self.world.volume(claim.spec.volume_name)
        if volume is None:  # it may be newer than a scan's list of volumes
            source, reason = f"persistentvolume/{claim.spec.volume_name}", "not found, though its claim isn't Lost"
            return self.world.lacks(Unread(source, reason, Gap.UNREACHABLE, "which zones the volumes are in"))
        return volume if isinstance(volume, Unread) else Mount.bound(name, volume)
