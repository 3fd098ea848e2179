"""CloudWatch: alarms are served as staged, and never evaluated."""

from tests.lab.aws.operations.listing import among, at_most, page


def describe_alarms(aws, request):
    names, prefix = at_most(100, request, "AlarmNames"), request.get("AlarmNamePrefix", "")
    alarms = [each for each in aws.alarms if among(each["AlarmName"], names) and each["AlarmName"].startswith(prefix)]
    return page(aws, request, "MetricAlarms", alarms, 50, 100) | {"CompositeAlarms": []}
