"""For an HPA whose metrics ask for fewer replicas: what its status says of the way down."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.descent import SYNC_SECONDS, Drop, descend
from playbooks.model import Hpa, cached_property
from playbooks.model.history import wanted_since
from playbooks.views.workload.view import WorkloadView

SLACK = 8 * SYNC_SECONDS  # before a controller counts as late


@dataclass(frozen=True)
class Pace:
    view: WorkloadView
    hpa: Hpa
    next_pass: Pass
    wanted: int

    @property
    def is_status_current(self) -> bool:
        return self.hpa.reported_replicas == self.next_pass.current

    @property
    def is_stabilized(self) -> bool:
        return self.hpa.status.condition("AbleToScale").reason == "ScaleDownStabilized"

    @property
    def is_limited(self) -> bool:
        return self.is_status_current and self.hpa.status.condition("ScalingLimited").reason == "ScaleDownLimit"

    @property
    def window(self) -> int:
        return 0 if self.is_limited and not self.is_stabilized else self.next_pass.scale_down.window

    @cached_property
    def sampled_since(self) -> datetime | None:
        """From when samples asked for this few. If by them the window is over, they missed a peak."""
        world = self.view.world
        since = wanted_since(world.history(world.ref(self.hpa)), self.wanted, world.now) if self.window else None
        return since if since and SYNC_SECONDS < (world.now - since).total_seconds() < self.window else None

    @property
    def window_left(self) -> int:
        if self.sampled_since is None:
            return self.window
        # The controller may have seen the fall one pass after us.
        return self.window - int((self.view.world.now - self.sampled_since).total_seconds()) + SYNC_SECONDS

    @property
    def controller_saw_it(self) -> bool:
        """Whether the figures of the controller's own last pass ask for fewer too."""
        reader = self.view.reader
        if reader is None or not self.is_status_current:
            return False
        gauges = tuple(reader.reported_gauge(gauge.metric) for gauge in self.next_pass.gauges)
        then = replace(self.next_pass, gauges=gauges).replicas
        return then is not None and then < self.next_pass.current

    @cached_property
    def drops(self) -> list[Drop]:
        return descend(self.next_pass, self.window_left)

    def after(self, seconds: float) -> datetime:
        return self.view.world.now + timedelta(seconds=max(SYNC_SECONDS, math.ceil(seconds)))


def pace_of(view: WorkloadView) -> Pace | None:
    hpa, next_pass = view.hpa, view.next_pass
    if hpa is None or next_pass is None or next_pass.is_out_of_bounds or next_pass.scale_down.is_disabled:
        return None
    wanted = next_pass.replicas
    return Pace(view, hpa, next_pass, wanted) if wanted is not None and wanted < next_pass.current else None
