"""A cluster's prices: the user's own, and AWS's list prices for the rest."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

from bot.sources.decode import MALFORMED
from playbooks.model.prices import Offer, Tariff
from playbooks.model.unread import Gap, Unread

if TYPE_CHECKING:
    from bot.sources.aws.api import AwsApi

KEPT_SECONDS, FAILURE_KEPT_SECONDS = 86400, 600
SOURCE = "prices"


class ListPrices:
    def __init__(self, own: Mapping[str, float], aws: "Callable[[], AwsApi] | None") -> None:
        """Without `aws`, only the user's own are known."""
        self._own, self._aws, self._currency = own, aws, "USD"
        self._kept: dict[Offer, tuple[float, float | None]] = {}
        self._failure: tuple[float, Unread | None] = 0, None

    def __call__(self, offers: Collection[Offer]) -> Tariff:
        own = {each: self._own[each.instance_type] for each in offers if each.instance_type in self._own}
        wanted, now = [each for each in offers if each not in own], time.monotonic()
        stale = [each for each in wanted if self._kept.get(each, (0, None))[0] <= now]
        if stale and self._failure[0] <= now:
            gap = self._fetch(stale)
            self._failure = now + FAILURE_KEPT_SECONDS * bool(gap), gap
        listed = {each: price for each in wanted if (price := self._kept.get(each, (0, None))[1]) is not None}
        sources = ["your own prices"] * bool(own) + ["AWS's list prices"] * bool(listed)
        gap = self._failure[1] if len(listed) < len(wanted) else None
        return Tariff(own | listed, " and ".join(sources), self._currency, gap)

    def _fetch(self, offers: Collection[Offer]) -> Unread | None:
        if self._aws is None:
            return Unread(SOURCE, "not in these files", Gap.NOT_SAVED)
        from bot.sources.aws import pricing
        from bot.sources.aws.api import AwsError, NoAnswer

        try:
            api = self._aws()
            if not api.region:
                return Unread(SOURCE, "no AWS region is set", Gap.NOT_SET_UP)
            self._currency = pricing.currency_of(api.region)
            for offer in offers:
                self._kept[offer] = time.monotonic() + KEPT_SECONDS, pricing.hourly(api, offer)
        except AwsError as error:
            return Unread(SOURCE, str(error), Gap.DENIED if error.is_denied else Gap.FAILED)
        except NoAnswer as error:
            return Unread(SOURCE, str(error), Gap.UNREACHABLE)
        except MALFORMED as error:
            return Unread(SOURCE, f"AWS gave an answer that can't be read: {error}", Gap.FAILED)
        return None
