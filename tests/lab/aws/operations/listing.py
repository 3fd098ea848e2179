"""What list operations share: selecting, limits and paging."""

from tests.lab.aws.errors import AwsError, invalid

TOKEN_PREFIX = "lab-page-"


def among(value, wanted):
    """As in AWS, an empty selection selects everything."""
    return not wanted or value in wanted


def at_most(limit, request, name):
    values = request.get(name, [])
    if len(values) > limit:
        raise invalid(f"The number of {name} that may be passed in is limited to {limit}")
    return values


def page(aws, request, key, items, default, most):
    size = request.get("MaxRecords", default)
    if not 1 <= size <= most:
        raise invalid(f"Value '{size}' at 'maxRecords' failed to satisfy constraint: Member must be from 1 to {most}")
    return _cut(aws, request, key, items, size, "InvalidNextToken")


def ec2_page(aws, request, key, items, least, most):
    size = request.get("MaxResults", most)
    if not least <= size <= most:
        message = f"Value ( {size} ) for parameter maxResults is invalid. Expecting a value from {least} to {most}."
        raise AwsError("InvalidParameterValue", message)
    return _cut(aws, request, key, items, size, "InvalidPaginationToken")


def _cut(aws, request, key, items, size, bad_token_code):
    token = request.get("NextToken", f"{TOKEN_PREFIX}0")
    offset = token.removeprefix(TOKEN_PREFIX)
    if offset == token or not offset.isdecimal():
        raise AwsError(bad_token_code, f"The token '{token}' is invalid.")
    end = int(offset) + min(size, aws.page_size or size)
    return {key: items[int(offset) : end], "NextToken": f"{TOKEN_PREFIX}{end}" if end < len(items) else None}
