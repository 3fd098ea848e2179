"""Auto Scaling's Describe operations."""

from botocore.utils import parse_to_aware_datetime

from tests.lab.aws.errors import invalid
from tests.lab.aws.operations.listing import among, at_most, page

HISTORY_SECONDS = 6 * 7 * 24 * 3600


def describe_auto_scaling_groups(aws, request):
    names = at_most(max(50, request.get("MaxRecords", 0)), request, "AutoScalingGroupNames")
    groups = [
        _group(group, request.get("IncludeInstances", True))
        for group in sorted(aws.live_groups(), key=lambda group: group.name)
        if among(group.name, names) and all(_has_tag(group, each) for each in request.get("Filters", []))
    ]
    return page(aws, request, "AutoScalingGroups", groups, 50, 100)


def describe_auto_scaling_instances(aws, request):
    ids = at_most(50, request, "InstanceIds")
    instances = [
        # Unlike the group's own listing, this one writes health in capitals.
        each | {"AutoScalingGroupName": group.name, "HealthStatus": each.get("HealthStatus", "Healthy").upper()}
        for group in aws.live_groups()
        for each in [*map(_instance, group.members), *group.warm_pool]
        if among(each["InstanceId"], ids)
    ]
    return page(aws, request, "AutoScalingInstances", instances, 50, 50)


def describe_lifecycle_hooks(aws, request):
    hooks, names = aws.group(request["AutoScalingGroupName"]).hooks, at_most(50, request, "LifecycleHookNames")
    return {"LifecycleHooks": [hook for name, hook in hooks.items() if among(name, names)]}


def describe_scaling_activities(aws, request):
    ids, name = at_most(50, request, "ActivityIds"), request.get("AutoScalingGroupName")
    if request.get("IncludeDeletedGroups"):
        groups = [each for each in aws.groups if name in (None, each.name)]
    else:
        groups = _chosen(aws, request)
    activities = [
        each | {"AutoScalingGroupState": "Deleted" if group.is_gone else None}
        for group in groups
        for each in reversed(group.activities.records)
        if among(each["ActivityId"], ids)
        and each["StartTime"] > aws.clock.at - HISTORY_SECONDS
        and all(_passes(each, condition) for condition in request.get("Filters", []))
    ]
    activities.sort(key=lambda each: ("EndTime" in each, -each["StartTime"]))
    return page(aws, request, "Activities", activities, 100, 100)


def describe_policies(aws, request):
    policies = _staged(aws, request, "policies", "PolicyName")
    policies = [each for each in policies if among(each.get("PolicyType"), request.get("PolicyTypes"))]
    return page(aws, request, "ScalingPolicies", policies, 50, 100)


def describe_scheduled_actions(aws, request):
    actions = _staged(aws, request, "scheduled_actions", "ScheduledActionName")
    return page(aws, request, "ScheduledUpdateGroupActions", actions, 50, 100)


def describe_instance_refreshes(aws, request):
    return page(aws, request, "InstanceRefreshes", _staged(aws, request, "refreshes", "InstanceRefreshId"), 50, 100)


def describe_warm_pool(aws, request):
    group = aws.group(request["AutoScalingGroupName"])
    return page(aws, request, "Instances", group.warm_pool, 50, 50) | {"WarmPoolConfiguration": _pool(group)}


def _chosen(aws, request):
    return [aws.group(request["AutoScalingGroupName"])] if "AutoScalingGroupName" in request else aws.live_groups()


def _staged(aws, request, attribute, key):
    wanted = at_most(50, request, f"{key}s")
    return [
        each | {"AutoScalingGroupName": group.name}
        for group in _chosen(aws, request)
        for each in getattr(group, attribute)
        if among(each.get(key), wanted)
    ]


def _group(group, with_instances):
    instances = [_instance(each) for each in group.members] if with_instances else []
    pool = {"WarmPoolConfiguration": _pool(group), "WarmPoolSize": len(group.warm_pool)} if _pool(group) else {}
    return pool | group.fields | {"Instances": instances}


def _pool(group):
    return group.fields.get(
        "WarmPoolConfiguration", {"MinSize": 0, "PoolState": "Stopped"} if group.warm_pool else None
    )


def _instance(instance):
    configuration = instance.group.fields.get("LaunchConfigurationName")
    return {
        "InstanceId": instance.id,
        "InstanceType": instance.type,
        "AvailabilityZone": instance.zone,
        "LifecycleState": instance.state,
        "HealthStatus": "Healthy" if instance.is_healthy else "Unhealthy",
        "LaunchConfigurationName": configuration,
        "LaunchTemplate": None if configuration else instance.group.launch_template,
        "ProtectedFromScaleIn": instance.is_protected,
    }


def _has_tag(group, condition):
    tags, name = {each["Key"]: each["Value"] for each in group.fields["Tags"]}, condition["Name"]
    if name.startswith("tag:"):
        return tags.get(name.removeprefix("tag:")) in condition["Values"]
    if name not in ("tag-key", "tag-value"):
        raise invalid(f"Filter type {name} is not correct. Allowed Filter types are: tag-key tag-value tag:<key>")
    return any(each in condition["Values"] for each in (tags if name == "tag-key" else tags.values()))


def _passes(activity, condition):
    match condition["Name"]:
        case "Status":
            return activity["StatusCode"] in condition["Values"]
        case "StartTimeLowerBound":
            return activity["StartTime"] >= parse_to_aware_datetime(condition["Values"][0]).timestamp()
        case "StartTimeUpperBound":
            return activity["StartTime"] <= parse_to_aware_datetime(condition["Values"][0]).timestamp()
    raise invalid(f"Filter type {condition['Name']} is not correct.")
