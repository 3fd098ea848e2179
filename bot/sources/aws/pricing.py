"""AWS's list price of one instance type: on-demand from the Price List API, and Spot from EC2."""

import json
from datetime import UTC, datetime
from typing import Any

from bot.sources.aws.api import AwsApi, NoAnswer
from playbooks.model.prices import Offer


def currency_of(region: str) -> str:
    return "CNY" if region.startswith("cn-") else "USD"


def hourly(api: AwsApi, offer: Offer) -> float | None:
    return _spot(api, offer) if offer.spot_zone else _on_demand(api, offer.instance_type, api.region or "")


def _spot(api: AwsApi, offer: Offer) -> float | None:
    asked: dict[str, Any] = {"InstanceTypes": [offer.instance_type], "AvailabilityZone": offer.spot_zone}
    asked |= {"ProductDescriptions": ["Linux/UNIX", "Linux/UNIX (Amazon VPC)"], "StartTime": datetime.now(UTC)}
    entries = [
        each for page in api.pages("ec2", "DescribeSpotPriceHistory", **asked) for each in page["SpotPriceHistory"]
    ]
    return float(max(entries, key=lambda each: each["Timestamp"])["SpotPrice"]) if entries else None


def _on_demand(api: AwsApi, instance_type: str, region: str) -> float | None:
    if region.startswith("us-gov-"):
        raise NoAnswer("GovCloud has no Price List API, so set prices of your own", was_sent=False)
    is_metal = ".metal" in instance_type
    wanted = {
        "regionCode": region,
        "instanceType": instance_type,
        "operatingSystem": "Linux",
        "preInstalledSw": "NA",
        "capacitystatus": "Used",
        "marketoption": "OnDemand",
        "tenancy": "Dedicated" if is_metal else "Shared",
        "productFamily": "Compute Instance" + " (bare metal)" * is_metal,
    }
    filters = [{"Type": "TERM_MATCH", "Field": field, "Value": value} for field, value in wanted.items()]
    pages = api.pages("pricing", "GetProducts", ServiceCode="AmazonEC2", Filters=filters)
    terms = (
        term for page in pages for each in page["PriceList"] for term in json.loads(each)["terms"]["OnDemand"].values()
    )
    prices = (
        float(each["pricePerUnit"].get(currency_of(region), 0))
        for term in terms
        for each in term["priceDimensions"].values()
    )
    return next(filter(None, prices), None)
