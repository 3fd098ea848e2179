"""The Price List API, for EC2's on-demand prices. As in AWS, an instance type has several products."""

import json

from tests.lab.aws.names import REGION

HOURLY = {"t2.micro": 0.0116, "m6i.large": 0.096, "m6i.xlarge": 0.192, "g4dn.xlarge": 0.526, "g4dn.2xlarge": 0.752}
_USUAL = {
    "regionCode": REGION,
    "operatingSystem": "Linux",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
    "tenancy": "Shared",
    "productFamily": "Compute Instance",
}
_VARIANTS = (
    ({"operatingSystem": "Windows"}, 1.9),
    ({"tenancy": "Dedicated"}, 1.1),
    ({"preInstalledSw": "SQL Web"}, 1.7),
    ({"capacitystatus": "UnusedCapacityReservation"}, 0.9),
    ({"regionCode": "sa-east-1"}, 1.6),
    ({}, 0),
    ({}, 1),
)


def get_products(aws, request):
    products = [
        (_USUAL | more | {"instanceType": name}, price * factor)
        for name, price in HOURLY.items()
        for more, factor in _VARIANTS
    ]
    found = [
        each for each in products if all(each[0].get(e["Field"]) == e["Value"] for e in request.get("Filters", ()))
    ]
    start, size = int(request.get("NextToken", 0)), aws.page_size or 100
    page = [_document(*each) for each in found[start : start + size]]
    return {
        "FormatVersion": "aws_v1",
        "PriceList": page,
        "NextToken": str(start + size) if found[start + size :] else None,
    }


def _document(attributes, price):
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{price:.10f}"}}
    terms = {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}}
    return json.dumps({"product": {"attributes": attributes}, "serviceCode": "AmazonEC2", "terms": terms})
