"""Saved objects as a live cluster would give them: what they lack is absent, and a read may be denied."""

from playbooks.model.selector import EVERYTHING
from playbooks.model.unread import Gap, Unread


def live(saved, *denied):
    """`denied` has the names of kinds ("Node"), of AWS records ("Hook"), and of nodes whose pods are unread."""
    world = saved.world()
    source = _Live(world.source, denied)
    return world.through(source, source)


class _Live:
    is_partial = False

    def __init__(self, files, denied):
        self._files, self._denied = files, denied

    def __getattr__(self, name):
        return getattr(self._files, name)

    def list(self, kind, namespace, selector=EVERYTHING, name=""):
        return self._read(kind.name, self._files.list(kind, namespace, selector, name), ())

    def workload(self, namespace, target):
        return self._read(target.kind, self._files.workload(namespace, target), None)

    def pods_on(self, node):
        return self._read(node, self._files.pods_on(node), ())

    def find(self, record, keys):
        return self._read(record.__name__, self._files.account.find(record, keys), ())

    def _read(self, what, found, absent):
        if what in self._denied:
            return Unread(what, "denied", Gap.DENIED)
        return absent if isinstance(found, Unread) and not found.is_failure else found
