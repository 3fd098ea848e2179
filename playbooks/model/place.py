"""Where an answer's facts were read. Bundles store this, so fields may only be added."""

from datetime import datetime

from msgspec import Struct


class Place(Struct, frozen=True, omit_defaults=True):
    context: str = ""  # the kubeconfig context; there is none for saved files, in a pod or through EKS
    acts_as: str = ""  # the user whom that context impersonates
    read_at: datetime | None = None  # set only where a live cluster was judged as of another time

    def naming(self, cluster: str) -> str:
        """The cluster's name in the settings says nothing of which server answered, so the context goes with it."""
        if not self.context:
            return cluster
        user = f", as {self.acts_as}" if self.acts_as else ""
        return f"{cluster} (context {self.context}{user})"
