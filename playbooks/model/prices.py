"""What instances cost."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from playbooks.model.unread import Unread

HOURS_A_MONTH = 730


class Offer(NamedTuple):
    instance_type: str
    spot_zone: str = ""  # empty for on-demand


@dataclass(frozen=True)
class Tariff:
    hourly: Mapping[Offer, float] = field(default_factory=dict)
    source: str = ""  # whose prices these are
    currency: str = "USD"
    gap: Unread | None = None  # why some are missing

    def monthly(self, offers: Collection[Offer]) -> float | None:
        """Of those that have a price. None if there are some, and none has one."""
        known = [self.hourly[each] for each in offers if each in self.hourly]
        return HOURS_A_MONTH * sum(known) if known or (self.hourly and not offers) else None

    def told(self, monthly: float) -> str:
        return ("$" if self.currency == "USD" else f"{self.currency} ") + f"{monthly:,.0f} a month"


Prices = Callable[[Collection[Offer]], Tariff]
